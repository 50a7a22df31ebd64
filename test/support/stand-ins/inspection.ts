// What a run did, read from its history. Unlike a count of calls, that does not depend on retries or on timing.
import { defaultPayloadConverter } from '@temporalio/common';

const firstArgument = ({ input }) => defaultPayloadConverter.fromPayload(input.payloads[0]);

/** Adds ways to inspect a run, and to answer its waits for a person. */
export function withInspection(run) {
  const eventsOf = async (attributes) => (await run.fetchHistory()).events.flatMap((event) => event[attributes] ?? []);
  const scheduled = () => eventsOf('activityTaskScheduledEventAttributes');
  const waitsFor = (signal) => run.when(({ waiting }) => waiting.some(({ send }) => send?.signal === signal));

  return Object.assign(run, {
    /** The names of the activities that the run has scheduled, in order. With arguments, only those. */
    async activities(...only) {
      const names = (await scheduled()).map(({ activityType }) => activityType.name);
      return names.filter((name) => only.length === 0 || only.includes(name));
    },
    /** The input of each activity of this name. */
    inputsOf: async (name) =>
      (await scheduled()).filter(({ activityType }) => activityType.name === name).map(firstArgument),
    /** The child workflows that the run has started, as `{ workflow, workflowId, input }`. */
    children: async () =>
      (await eventsOf('startChildWorkflowExecutionInitiatedEventAttributes')).map((child) => ({
        workflow: child.workflowType.name,
        workflowId: child.workflowId,
        input: firstArgument(child),
      })),
    notices: async () => (await run.children()).flatMap(({ input }) => input.notice ?? []),
    /** The length of each timer, in seconds. */
    timers: async () =>
      (await eventsOf('timerStartedEventAttributes')).map((timer) => Number(timer.startToFireTimeout.seconds)),
    checkpoint: async () => (await run.describe()).memo.haulout,

    /** Sends an update, and gives the type of its refusal. */
    refusalOf: (update, payload) =>
      run.executeUpdate(update, { args: [payload] }).then(
        (result) => `not refused: ${JSON.stringify(result)}`,
        ({ cause }) => cause.type,
      ),
    /** Resolves once the run waits for this signal. */
    waitsFor,
    async completeWork(payload) {
      await waitsFor('workCompleted');
      await run.executeUpdate('submitWork', { args: [payload] });
    },
    async giveVerdict(passed, more) {
      await waitsFor('burnInCompleted');
      await run.signal('burnInCompleted', { passed, ...more });
    },
  });
}

export const phasesOf = ({ phases }) => phases.map(({ phase }) => phase).join(' ');
