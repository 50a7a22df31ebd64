import type { KubeNode } from '../base/kubernetes/objects.js';
import { combineChanges, type NodeChange } from './change.js';
import { decideCordon, decideUncordon, removeOutOfServiceTaint } from './cordon.js';
import type { Fence } from './lock.js';
import { gateChange } from './release.js';
import type { GateState } from './state.js';

/** Puts the gate and the cordon back as the run found them. It claims no verification. */
export function decideRestore(node: KubeNode, fence: Fence, found: GateState): NodeChange {
  const service = found.ownCordon ? { ...decideCordon(node), ...removeOutOfServiceTaint(node) } : decideUncordon(node);
  if (!fence.hold) return service;
  const remaining = { ...node, spec: { ...node.spec, taints: service.taints ?? node.spec?.taints } };
  return combineChanges(service, gateChange(remaining, fence.prefix, found));
}
