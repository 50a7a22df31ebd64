import type { KubeNode } from '../base/kubernetes/objects.js';
import { nodeBusy } from './acquire.js';
import { combineChanges, type NodeChange } from './change.js';
import { decideUncordon } from './cordon.js';
import { type Digest, digestChange } from './digest.js';
import { type Fence, holdsLock, readLock, type RunRef, stepChange, UNLOCK } from './lock.js';
import { restoreScaleDown } from './protection.js';
import { readGate } from './state.js';

/** Lets go of a node for a run that has closed, as the run itself would have. */
export function decideUnlockAfterClose(node: KubeNode, prefix: string, closed: RunRef): NodeChange | undefined {
  if (readLock(node)?.runId !== closed.runId) return undefined;
  return combineChanges(readGate(node, prefix).taints.length > 0 ? undefined : restoreScaleDown(node), UNLOCK);
}

/** Frees the lock and leaves the run's digest. Protection from autoscalers stays for as long as the node is held. */
export function decideUnlock(node: KubeNode, fence: Fence & { digest?: Digest }): NodeChange | undefined {
  if (!holdsLock(node, fence)) return undefined;
  const held = readGate(node, fence.prefix).taints.length > 0;
  return combineChanges(
    held ? undefined : restoreScaleDown(node),
    UNLOCK,
    stepChange(fence),
    fence.digest && digestChange(fence.digest),
  );
}

/** For when Temporal is down: frees the lock and removes the run's own cordon. The hold stays. */
export function decideBreakLock(node: KubeNode, prefix: string, lock: RunRef): NodeChange | undefined {
  const current = readLock(node);
  if (!current) return undefined;
  if (current.runId !== lock.runId) throw nodeBusy(node.metadata.name, current, current.temporal);
  const held = readGate(node, prefix).taints.length > 0;
  return combineChanges(held ? undefined : restoreScaleDown(node), decideUncordon(node), UNLOCK);
}
