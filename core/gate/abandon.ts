import type { KubeNode } from '../kubernetes/objects.js';
import { combine, type NodeChange } from './change.js';
import { readLock, type RunRef, UNLOCK } from './lock.js';
import { unprotect } from './protection.js';
import { readGate } from './state.js';

/** Lets go of a node for a run that has closed, as the run itself would have. */
export function decideAbandon(node: KubeNode, prefix: string, closed: RunRef): NodeChange | undefined {
  if (readLock(node)?.runId !== closed.runId) return undefined;
  return combine(readGate(node, prefix).taints.length > 0 ? undefined : unprotect(node), UNLOCK);
}
