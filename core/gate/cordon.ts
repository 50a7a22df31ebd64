// Decides the writes that cordon and uncordon a node, and those that mark a machine as powered off.
import { HauloutError } from '../base/errors.js';
import { annotation } from '../base/kubernetes/annotations.js';
import { FIELD_MANAGER, isReady, type KubeNode, managersOf } from '../base/kubernetes/objects.js';
import { taintsOf } from '../base/kubernetes/taints.js';
import type { NodeChange } from './change.js';
import { ANNOTATIONS } from './keys.js';

/** With this taint, Kubernetes deletes a node's pods and detaches its volumes without waiting for the kubelet. */
export const OUT_OF_SERVICE = { key: 'node.kubernetes.io/out-of-service', value: 'nodeshutdown', effect: 'NoExecute' };

/** The field managers, other than Haulout, that set the node's cordon. Empty if it has none, or only Haulout's. */
export function foreignCordon(node: KubeNode): string[] {
  if (!node.spec?.unschedulable) return [];
  const managers = managersOf(node, 'unschedulable');
  return managers.length === 0 ? ['unknown'] : managers.filter((manager) => manager !== FIELD_MANAGER);
}

/** Whether the node is cordoned, and by Haulout alone. */
export const hasOwnCordon = (node: KubeNode): boolean =>
  node.spec?.unschedulable === true && foreignCordon(node).length === 0;

/** Cordons the node. An existing cordon is not written again, so that it keeps its field manager. */
export function decideCordon(node: KubeNode): NodeChange {
  return node.spec?.unschedulable ? {} : { unschedulable: true };
}

/** Removes Haulout's own cordon and out-of-service taint. Someone else's stay. */
export function decideUncordon(node: KubeNode): NodeChange {
  return { ...(hasOwnCordon(node) && { unschedulable: false }), ...removeOutOfServiceTaint(node) };
}

/** Removes the out-of-service taint, if Haulout added it. */
export function removeOutOfServiceTaint(node: KubeNode): NodeChange {
  if (annotation(node, ANNOTATIONS.poweredOff) === undefined) return {};
  return {
    taints: taintsOf(node).filter(({ key, effect }) => key !== OUT_OF_SERVICE.key || effect !== 'NoExecute'),
    annotations: { [ANNOTATIONS.poweredOff]: null },
  };
}

/** Marks the machine as powered off. `stamp` records who said so. Refuses a node that is Ready. */
export function addOutOfServiceTaint(node: KubeNode, stamp: string): NodeChange {
  if (isReady(node)) {
    throw new HauloutError(
      'NodeAlive',
      `${node.metadata.name} is Ready, so it is not powered off. Detaching its volumes could corrupt them. ` +
        'Nothing was changed.',
    );
  }
  const taints = taintsOf(node);
  if (taints.some(({ key }) => key === OUT_OF_SERVICE.key)) return {};
  return { taints: [...taints, OUT_OF_SERVICE], annotations: { [ANNOTATIONS.poweredOff]: stamp } };
}
