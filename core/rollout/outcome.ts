// How the end of a node's run counts for the rollout, and how the rollout itself ends.
import type { Failure } from '../base/errors.js';
import { listSome } from '../base/text.js';
import type { Cause, NodeState } from './fleet.js';
import { describeCounts, type RolloutStatus } from './status.js';

const MAX_NAMED = 10;

/** These errors say that someone else has the node, not that the change is bad. The node is skipped. */
const TAKEN = ['NodeBusy', 'AlreadyHeld'];
/** With these the node is skipped too, unless the run had changed the machine: the change may be why it was lost. */
const LOST = ['HeldMeanwhile', 'NodeNotFound', 'NodeReplaced'];

/** Whether a run failed because its node was deleted, replaced or held by someone else. */
export const isLoss = (cause: Cause | null): boolean => LOST.includes(cause?.type ?? '');

/** Turns the failure of a node's run, as Temporal gives it, into a cause. */
export function causeOfFailure(failure?: Error & { type?: string | null }): Cause {
  const type = failure?.type ?? failure?.name.replace(/Failure$/, '') ?? 'Error';
  const endedFromOutside = ['Cancelled', 'Terminated'].includes(type);
  return { type, message: endedFromOutside ? `Its run was ${type.toLowerCase()}.` : failure?.message };
}

/** A node's state once its run has ended. `changed` says that the run had begun to change the machine. */
export function stateAfter(cause: Cause | null, changed: boolean): NodeState {
  if (!cause) return 'done';
  return TAKEN.includes(cause.type) || (isLoss(cause) && !changed) ? 'skipped' : 'failed';
}

/** A rollout's final phase and message. `interruption` is what ended it early, if anything. */
export function endOf(
  { phase, counts, nodes }: RolloutStatus,
  interruption?: 'cancelled' | Failure,
): Pick<RolloutStatus, 'phase' | 'message' | 'error'> {
  const failed = nodes.filter(({ state }) => state === 'failed').map(({ node }) => node);
  const names = listSome(failed, MAX_NAMED);
  const next = failed.length > 0 ? ` See "haulout report NODE" and "haulout retry NODE" for ${names}.` : '';
  const summary = (how: string): string => `The rollout ${how}: ${describeCounts(counts) || 'no nodes'}.${next}`;
  if (interruption === 'cancelled') return { phase: interruption, message: summary('was cancelled') };
  if (!interruption && phase === 'stopping') return { phase: 'stopped', message: summary('was stopped') };
  if (!interruption && failed.length === 0) return { phase: 'done', message: summary('is done') };
  const inFlight = counts.running > 0 ? ' The nodes in flight go on by themselves.' : '';
  const error = interruption
    ? { ...interruption, message: interruption.message + inFlight }
    : { type: 'RolloutFailed', message: summary('has ended') };
  return { phase: 'failed', message: error.message, error };
}
