// Protects a node from autoscalers while it is out of service. A drained node looks idle, and they remove idle nodes.
import { annotation, jsonAnnotation } from '../base/kubernetes/annotations.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import type { NodeChange } from './change.js';
import { ANNOTATIONS } from './keys.js';

const NO_SCALE_DOWN = ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'karpenter.sh/do-not-disrupt'];

/** Sets the autoscalers' annotations, and saves their earlier values in the same write. Null stands for absent. */
export function disableScaleDown(node: KubeNode): NodeChange {
  const saved = jsonAnnotation(node, ANNOTATIONS.protected);
  const earlier = NO_SCALE_DOWN.map((key) => {
    const value = annotation(node, key) ?? null;
    return [key, value === 'true' && key in saved ? saved[key] : value];
  });
  return {
    annotations: {
      ...Object.fromEntries(NO_SCALE_DOWN.map((key) => [key, 'true'])),
      [ANNOTATIONS.protected]: JSON.stringify(Object.fromEntries(earlier)),
    },
  };
}

/** Puts the saved values back. One that someone has changed meanwhile stays. */
export function restoreScaleDown(node: KubeNode): NodeChange | undefined {
  if (annotation(node, ANNOTATIONS.protected) === undefined) return undefined;
  const saved = jsonAnnotation(node, ANNOTATIONS.protected);
  const restored = NO_SCALE_DOWN.filter((key) => key in saved && annotation(node, key) === 'true').map(
    (key): [string, string | null] => [key, typeof saved[key] === 'string' ? saved[key] : null],
  );
  return { annotations: { ...Object.fromEntries(restored), [ANNOTATIONS.protected]: null } };
}
