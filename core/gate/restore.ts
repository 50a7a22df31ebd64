import type { KubeNode } from '../base/kubernetes/objects.js';
import { combineChanges, type NodeChange } from './change.js';
import { decideCordon, decideUncordon, removeOutOfServiceTaint } from './cordon.js';
import type { Fence } from './lock.js';
import { gateChange } from './release.js';
import type { GateState } from './state.js';

/** Puts the gate and the cordon back as the run found them. It writes no new `verified` stamp. */
export function decideRestore(node: KubeNode, fence: Fence, found: GateState): NodeChange {
  const cordonChange = found.ownCordon
    ? { ...decideCordon(node), ...removeOutOfServiceTaint(node) }
    : decideUncordon(node);
  if (!fence.hold) return cordonChange;
  const changed = { ...node, spec: { ...node.spec, taints: cordonChange.taints ?? node.spec?.taints } };
  return combineChanges(cordonChange, gateChange(changed, fence.prefix, found));
}
