import { HauloutError } from '../base/errors.js';
import { annotation } from '../base/kubernetes/annotations.js';
import { FIELD_MANAGER, isReady, type KubeNode, managersOf } from '../base/kubernetes/objects.js';
import type { NodeChange } from './change.js';
import { ANNOTATIONS } from './keys.js';

export const OUT_OF_SERVICE = { key: 'node.kubernetes.io/out-of-service', value: 'nodeshutdown', effect: 'NoExecute' };

/** Who else has a say in the node's cordon. Empty where there is no cordon, or only ours. */
export function foreignCordon(node: KubeNode): string[] {
  if (!node.spec?.unschedulable) return [];
  const managers = managersOf(node, 'unschedulable');
  return managers.length === 0 ? ['unknown'] : managers.filter((manager) => manager !== FIELD_MANAGER);
}

export const hasOwnCordon = (node: KubeNode): boolean =>
  node.spec?.unschedulable === true && foreignCordon(node).length === 0;

/** Leaves a cordon that is there unwritten, so that it keeps its owner. */
export function decideCordon(node: KubeNode): NodeChange {
  return node.spec?.unschedulable ? {} : { unschedulable: true };
}

/** Removes our cordon, and with it our out-of-service taint. Someone else's stay. */
export function decideUncordon(node: KubeNode): NodeChange {
  return { ...(hasOwnCordon(node) && { unschedulable: false }), ...removeOutOfServiceTaint(node) };
}

export function removeOutOfServiceTaint(node: KubeNode): NodeChange {
  if (annotation(node, ANNOTATIONS.poweredOff) === undefined) return {};
  return {
    taints: (node.spec?.taints ?? []).filter(({ key, effect }) => key !== OUT_OF_SERVICE.key || effect !== 'NoExecute'),
    annotations: { [ANNOTATIONS.poweredOff]: null },
  };
}

/** With this taint Kubernetes deletes the node's pods and detaches its volumes without the kubelet. */
export function addOutOfServiceTaint(node: KubeNode, stamp: string): NodeChange {
  if (isReady(node)) {
    throw new HauloutError(
      'NodeAlive',
      `${node.metadata.name} is Ready, so it is not powered off. Detaching its volumes could corrupt them. ` +
        'Nothing was changed.',
    );
  }
  const taints = node.spec?.taints ?? [];
  if (taints.some(({ key }) => key === OUT_OF_SERVICE.key)) return {};
  return { taints: [...taints, OUT_OF_SERVICE], annotations: { [ANNOTATIONS.poweredOff]: stamp } };
}
