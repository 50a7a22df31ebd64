// The `command` step, which runs on the host, as a Job or as an HTTP call.
import { jobOutcome } from '../../core/commands/job.js';
import { type CommandOutcome, KEPT_CHARACTERS, OUTCOME_UNKNOWN } from '../../core/commands/outcome.js';
import type { ResolvedCommand } from '../../core/commands/resolve.js';
import { secretsOf } from '../../core/commands/secrets.js';
import type { HttpCommand, JobCommand } from '../../core/commands/settings.js';
import { commandCall } from '../../core/host/call.js';
import { ASSUME_HINT, commandKey } from '../../core/steps/unknown-outcome.js';
import { type RunNode, throwIfCancelled } from '../run/node.js';
import type { Run } from '../run/run.js';
import { MAX_ATTEMPTS, runOnHost, runPod } from './pods.js';
import { StepFailure, type StepRunner } from './runner.js';

function runAsJob(node: RunNode, command: JobCommand, { name, timeout }: ResolvedCommand): Promise<CommandOutcome> {
  const log = { secrets: secretsOf({ job: command }), characters: KEPT_CHARACTERS };
  return runPod(node, {
    does: `runs the command ${name}`,
    start: (activities, input) => activities.startCommandJob({ ...input, command, timeout }),
    async read(end) {
      const outcome = jobOutcome(end, timeout);
      if (end.how !== 'ended') return outcome;
      const output = await node.read("Read the command's output", (activities, fence) =>
        activities.readStepLog({ ...fence, ...log, pod: end.pod }),
      );
      return { ...outcome, output };
    },
  });
}

function runAsHttpCall(
  { node, status }: Run,
  call: HttpCommand,
  { name, timeout }: ResolvedCommand,
): Promise<CommandOutcome> {
  return status.waitingFor({ for: `the answer to the command ${name}, for up to ${timeout}` }, () =>
    node.fencedWrite('Make the HTTP call of a command', (activities, fence) =>
      activities.callHttp({ ...fence, call, timeout }),
    ),
  );
}

/** Runs the command where it belongs. A repeatable one whose outcome is unknown is run again. */
async function execute(run: Run, command: ResolvedCommand): Promise<CommandOutcome> {
  const { name, host, job, http, repeatable } = command;
  if (host) {
    const result = await runOnHost(run, `runs the command ${name}`, commandCall(host, command));
    return { error: result.error, ...result.command };
  }
  for (let attempt = 1; ; attempt++) {
    const outcome = await (job ? runAsJob(run.node, job, command) : runAsHttpCall(run, http as HttpCommand, command));
    if (outcome.error?.type !== OUTCOME_UNKNOWN || !repeatable || attempt === MAX_ATTEMPTS) return outcome;
  }
}

export const runCommand: StepRunner<'command'> = async (run, { name }, planned) => {
  const command = planned.command as ResolvedCommand;
  const { checkpoint } = run;
  const { assumedDone = [], unknown: unknownBefore = [] } = checkpoint.current;
  const key = commandKey(planned);
  const details = { name, params: command.values };
  if (assumedDone.includes(key)) {
    checkpoint.set({ assumedDone: assumedDone.filter((each) => each !== key) });
    return { message: `${name} was not run again: the retry takes it as done.`, details };
  }

  throwIfCancelled();
  // The outcome counts as unknown until it is known, since a run that is terminated gets no later chance to say so.
  if (!command.repeatable) checkpoint.set({ unknown: [...unknownBefore, key] });
  const { error, ...output } = await execute(run, command);
  // A program that times out is stopped, but a server may still act on a call.
  const isUnknown =
    error?.type === OUTCOME_UNKNOWN || (error?.type === 'CommandTimedOut' && command.http !== undefined);
  const needsPerson = isUnknown && !command.repeatable;
  if (!needsPerson) checkpoint.set({ unknown: unknownBefore });

  if (!error) return { message: `${name} succeeded.`, details: { ...details, ...output } };
  const message = `The command ${name} did not succeed: ${error.message}${needsPerson ? ` ${ASSUME_HINT}` : ''}`;
  throw new StepFailure({ ...error, message }, { ...details, ...output });
};
