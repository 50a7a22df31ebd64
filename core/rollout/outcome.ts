import { listSome } from '../base/text.js';
import type { Cause, NodeState } from './fleet.js';
import { type RolloutStatus, describeCounts } from './status.js';

const NAMED = 10;

/** With these a run says that the node is not the rollout's, rather than that the change is bad. */
const NOT_OURS = ['NodeBusy', 'AlreadyHeld'];
/** So it does with these, unless the machine had been changed: then the change may be why it is gone. */
const LOST = ['HeldMeanwhile', 'NodeNotFound', 'NodeReplaced'];

export const isLoss = (cause: Cause | null): boolean => LOST.includes(cause?.type ?? '');

/** From the failure of a node's run, as Temporal gives it. */
export function causeOfFailure(failure?: Error & { type?: string | null }): Cause {
  const type = failure?.type ?? failure?.name.replace(/Failure$/, '') ?? 'Error';
  const outside = ['Cancelled', 'Terminated'].includes(type);
  return { type, message: outside ? `Its run was ${type.toLowerCase()}.` : failure?.message };
}

export function stateAfter(cause: Cause | null, changed: boolean): NodeState {
  if (!cause) return 'done';
  return NOT_OURS.includes(cause.type) || (isLoss(cause) && !changed) ? 'skipped' : 'failed';
}

/** How a rollout ends. `cut` is what ended it early. */
export function endOf(
  { phase, counts, nodes }: RolloutStatus,
  cut?: 'cancelled' | { type: string; message: string },
): Pick<RolloutStatus, 'phase' | 'message' | 'error'> {
  const failed = nodes.filter(({ state }) => state === 'failed').map(({ node }) => node);
  const names = listSome(failed, NAMED);
  const next = failed.length > 0 ? ` See "haulout report NODE" and "haulout retry NODE" for ${names}.` : '';
  const said = (how: string): string => `The rollout ${how}: ${describeCounts(counts) || 'no nodes'}.${next}`;
  if (cut === 'cancelled') return { phase: cut, message: said('was cancelled') };
  if (!cut && phase === 'stopping') return { phase: 'stopped', message: said('was stopped') };
  if (!cut && failed.length === 0) return { phase: 'done', message: said('is done') };
  const inFlight = counts.running > 0 ? ' The nodes in flight go on by themselves.' : '';
  const error = cut
    ? { ...cut, message: cut.message + inFlight }
    : { type: 'RolloutFailed', message: said('has ended') };
  return { phase: 'failed', message: error.message, error };
}
