// The writes that free a node's lock. None of them lifts a hold.
import type { KubeNode } from '../base/kubernetes/objects.js';
import { nodeBusy } from './acquire.js';
import { combineChanges, type NodeChange } from './change.js';
import { decideUncordon } from './cordon.js';
import { type Digest, digestChange } from './digest.js';
import { type Fence, holdsLock, readLock, type RunRef, stepChange, UNLOCK } from './lock.js';
import { restoreScaleDown } from './protection.js';
import { readGate } from './state.js';

/** Frees the lock. Protection from autoscalers stays for as long as the node is held. */
function unlockChange(node: KubeNode, prefix: string): NodeChange {
  const held = readGate(node, prefix).taints.length > 0;
  return combineChanges(held ? undefined : restoreScaleDown(node), UNLOCK);
}

/** A run's last write: frees its lock, and leaves its digest on the Node. */
export function decideUnlock(node: KubeNode, fence: Fence & { digest?: Digest }): NodeChange | undefined {
  if (!holdsLock(node, fence)) return undefined;
  return combineChanges(
    unlockChange(node, fence.prefix),
    stepChange(fence),
    fence.digest && digestChange(fence.digest),
  );
}

/** Frees the lock of a run that closed without doing so itself, such as one that was terminated. */
export function decideUnlockAfterClose(node: KubeNode, prefix: string, closed: RunRef): NodeChange | undefined {
  return readLock(node)?.runId === closed.runId ? unlockChange(node, prefix) : undefined;
}

/** For when Temporal is down: frees the lock and removes Haulout's cordon. Refuses if another run has the lock now. */
export function decideBreakLock(node: KubeNode, prefix: string, lock: RunRef): NodeChange | undefined {
  const current = readLock(node);
  if (!current) return undefined;
  if (current.runId !== lock.runId) throw nodeBusy(node.metadata.name, current, current.temporal);
  return combineChanges(decideUncordon(node), unlockChange(node, prefix));
}
