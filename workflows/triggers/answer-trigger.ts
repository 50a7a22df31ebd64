import { validate } from '../../core/base/input/validate.js';
import type { RunRecord } from '../../core/contract/record.js';
import type { NodeRef } from '../../core/gate/change.js';
import {
  answerTriggerInput,
  type AnswerTriggerInput,
  type EventPlan,
  type RunToStart,
} from '../../core/triggers/claim.js';
import { notify } from '../notify.js';
import { failureOf } from '../run/failure.js';
import { seeThrough } from './child.js';
import { ask, readably } from './frame.js';

/** Someone else came first. */
const TAKEN = ['NodeBusy', 'AlreadyHeld', 'HeldMeanwhile'];
/** A person's doing, or nobody's to cure. */
const UNALARMING = ['Cancelled', 'Terminated', 'NotHeld'];
const GONE = ['NodeNotFound', 'NodeReplaced'];

type Claimed = NodeRef & { cluster: string; order: EventPlan };

async function claim(input: AnswerTriggerInput): Promise<Claimed | undefined> {
  const { node } = input;
  for (;;) {
    const plan = await ask(`Look at ${node}`, (a, run) => a.planAnswer({ ...input, run }));
    if (!plan) return undefined;
    const claimed = { ...plan.target, order: plan.order };
    if (!(await ask('Claim the event', (a, run) => a.claimEvent({ ...claimed, run })))) continue;
    const { reason, message, warning } = plan.order.news;
    const event = reason === 'AttemptsExhausted' ? 'waiting' : 'warning';
    if (warning) await notify(plan.settings, { event, node, title: message });
    return claimed;
  }
}

async function carryOut(claimed: Claimed, { workflow, workflowId, input, origin }: RunToStart): Promise<string> {
  const args = [{ ...input, cluster: claimed.cluster }, ...(origin ? [origin] : [])];
  const { failure, result } = await seeThrough<RunRecord>(workflow, workflowId, args);
  const unheld = failure && !result?.hold ? failure : undefined;
  if (unheld && TAKEN.includes(unheld.type)) {
    await ask('Let the event wait again', (a, run) => a.returnEvent({ ...claimed, run }));
    return `The event waits again. ${unheld.message}`;
  }
  const outcome = failure ? `${failure.type}: ${failure.message}` : 'released';
  const alarm = unheld && !UNALARMING.includes(unheld.type) ? `${workflowId} could not begin (${outcome})` : undefined;
  await ask('Note how the run ended', (a, run) => a.closeEvent({ ...claimed, outcome, alarm, run }));
  return `${workflowId} ended: ${outcome}`;
}

/**
 * Answers one event on one node. Any listener may start it at any time: it decides on the Node as it is now, and
 * claims the event there before it starts a run.
 */
export function answerTrigger(raw?: unknown): Promise<{ message: string }> {
  return readably(async () => {
    const input = validate(answerTriggerInput, raw ?? {}, 'The input');
    try {
      const claimed = await claim(input);
      if (!claimed) return { message: 'No event is due, or the circuit breaker is open.' };
      const { start, news } = claimed.order;
      return { message: start ? await carryOut(claimed, start) : news.message };
    } catch (error) {
      const failure = failureOf(error);
      if (failure && GONE.includes(failure.type)) return { message: failure.message };
      throw error;
    }
  });
}
