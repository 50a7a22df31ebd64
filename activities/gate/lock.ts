// The activities on a Node that a run owns. Every export is one.
import { HauloutError } from '../../core/base/errors.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { type Acquisition, decideAcquire } from '../../core/gate/acquire.js';
import type { Digest } from '../../core/gate/digest.js';
import { type Fence, holdsLock, readLock, requireOwnedNode } from '../../core/gate/lock.js';
import { decideRestore } from '../../core/gate/restore.js';
import { describeHold, type GateState, readGate } from '../../core/gate/state.js';
import { decideUnlock } from '../../core/gate/unlock.js';
import { type NodeEvent, postEvent } from '../clients/kubernetes/events.js';
import { changeNode, changeNodeFenced, watchNode } from '../clients/kubernetes/node.js';
import { NODES } from '../clients/kubernetes/resources.js';
import { Watches } from '../clients/kubernetes/watches.js';
import type { ActivityContext } from '../runtime/context.js';
import { watchUntilChanged } from '../runtime/watch.js';
import { changeNodeWithEvent } from './fenced-write.js';

export async function acquireNode({ api, runs }: ActivityContext, wanted: Acquisition): Promise<void> {
  await changeNode(api, wanted, async (node) => {
    const lock = readLock(node);
    return decideAcquire(node, wanted, lock !== null && !holdsLock(node, wanted) && (await runs.hasClosed(lock)));
  });
  if (!wanted.hold) return;
  const message = `Held by ${describeHold(wanted.hold)}, for the run ${wanted.run.workflowId}`;
  await postEvent(api, wanted, { reason: 'Held', message, key: wanted.run.runId });
}

export function restoreNode(
  { api }: ActivityContext,
  input: Fence & { found: GateState; by: string },
): Promise<GateState> {
  return changeNodeWithEvent(
    api,
    input,
    (node) => decideRestore(node, input, input.found),
    () => ({ reason: 'Restored', message: `Put back as the run found it, by ${input.by}` }),
  );
}

/** Frees the lock, and gives the gate as the run leaves it. Null where the node is gone or replaced. */
export async function letGoOfNode(
  { api }: ActivityContext,
  input: Fence & { digest: Digest; event?: Omit<NodeEvent, 'key'> },
): Promise<GateState | null> {
  try {
    const { node } = await changeNode(api, input, (current) => decideUnlock(current, input));
    if (input.event) await postEvent(api, input, { ...input.event, key: input.run.runId });
    return readGate(node, input.prefix);
  } catch (error) {
    if (error instanceof HauloutError && ['NodeNotFound', 'NodeReplaced'].includes(error.type)) return null;
    throw error;
  }
}

/** Changes nothing but the step number, which stops every earlier activity. */
export async function advanceStep({ api }: ActivityContext, fence: Fence): Promise<void> {
  await changeNodeFenced(api, fence);
}

/** Throws unless the node is still the run's. */
export async function confirmNode({ api }: ActivityContext, fence: Fence): Promise<void> {
  requireOwnedNode(await api.get(NODES, { name: fence.node }), fence);
}

/**
 * Keeps an eye on the node while the run waits for a person. A lost hold is shown, and stops the run before its
 * next change. A lost lock ends it at once, since that is how a run is cancelled while Temporal is down.
 */
export function guardNode({ api }: ActivityContext, input: Fence & WatchInput): Promise<WatchResult<null>> {
  return Watches.during(api, async (watches) => {
    const node = await watchNode(watches, input.node);
    return watchUntilChanged(watches, input, () => {
      try {
        requireOwnedNode(node(), input);
        return { outcome: null, blockers: [] };
      } catch (error) {
        if (!(error instanceof HauloutError) || error.type === 'LockLost') throw error;
        const fix = 'The run will stop before its next change. Cancel it to free the node now.';
        const { type, message } = error;
        return { outcome: null, blockers: [{ type, object: input.node, message, fix, needsDecision: true }] };
      }
    });
  });
}
