// The lock is an annotation that names the one run that owns a node. These activities take, check and free it.
import { HauloutError } from '../../core/base/errors.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { type Acquisition, decideAcquire } from '../../core/gate/acquire.js';
import type { Digest } from '../../core/gate/digest.js';
import { type Fence, holdsLock, readLock, requireOwnedNode } from '../../core/gate/lock.js';
import { decideRestore } from '../../core/gate/restore.js';
import { describeHold, type GateState, readGate } from '../../core/gate/state.js';
import { decideUnlock } from '../../core/gate/unlock.js';
import { type NodeEvent, postEvent } from '../clients/kubernetes/events.js';
import { changeNode, changeNodeFenced, isNodeGone } from '../clients/kubernetes/node.js';
import { NODES } from '../clients/kubernetes/resources.js';
import type { ActivityContext } from '../runtime/context.js';
import { watchNodeUntilChanged } from '../runtime/watch.js';

/** Takes the node's lock, and holds the node if the run asks for that. A closed run's lock is taken over. */
export async function acquireNode({ api, runs }: ActivityContext, wanted: Acquisition): Promise<void> {
  await changeNode(api, wanted, async (node) => {
    const lock = readLock(node);
    return decideAcquire(node, wanted, lock !== null && !holdsLock(node, wanted) && (await runs.hasClosed(lock)));
  });
  if (!wanted.hold) return;
  const message = `Held by ${describeHold(wanted.hold)}, for the run ${wanted.run.workflowId}`;
  await postEvent(api, wanted, { reason: 'Held', message, key: wanted.run.runId });
}

/** Puts the gate and the cordon back as the run found them. */
export async function restoreNode(
  { api }: ActivityContext,
  input: Fence & { found: GateState; by: string },
): Promise<GateState> {
  const { node } = await changeNodeFenced(api, input, (current) => decideRestore(current, input, input.found));
  const message = `Put back as the run found it, by ${input.by}`;
  await postEvent(api, input, { reason: 'Restored', message, key: String(input.step) });
  return readGate(node, input.prefix);
}

/** Frees the lock and leaves the run's digest on the Node. Returns the gate, or null if the node is gone. */
export async function letGoOfNode(
  { api }: ActivityContext,
  input: Fence & { digest: Digest; event?: Omit<NodeEvent, 'key'> },
): Promise<GateState | null> {
  try {
    const { node } = await changeNode(api, input, (current) => decideUnlock(current, input));
    if (input.event) await postEvent(api, input, { ...input.event, key: input.run.runId });
    return readGate(node, input.prefix);
  } catch (error) {
    if (isNodeGone(error)) return null;
    throw error;
  }
}

/** Writes only the step number, so that no earlier activity of the run can write any more. */
export async function advanceStep({ api }: ActivityContext, fence: Fence): Promise<void> {
  await changeNodeFenced(api, fence);
}

/** Throws unless the node is still the run's. */
export async function confirmNode({ api }: ActivityContext, fence: Fence): Promise<void> {
  requireOwnedNode(await api.get(NODES, { name: fence.node }), fence);
}

/**
 * Watches the node while the run waits for a person. A lost hold is shown as a blocker, and stops the run before its
 * next change. A lost lock ends the run at once, since that is how `cancel --direct` cancels it.
 */
export function guardNode({ api }: ActivityContext, input: Fence & WatchInput): Promise<WatchResult<null>> {
  return watchNodeUntilChanged(api, input, (node) => {
    try {
      requireOwnedNode(node, input);
      return { outcome: null };
    } catch (error) {
      if (!(error instanceof HauloutError) || error.type === 'LockLost') throw error;
      const fix = 'The run will stop before its next change. Cancel it to free the node now.';
      const { type, message } = error;
      return { outcome: null, blockers: [{ type, object: input.node, message, fix, needsDecision: true }] };
    }
  });
}
