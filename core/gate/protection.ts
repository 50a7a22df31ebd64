// A drained node looks idle, and autoscalers remove idle nodes.
import { annotation, jsonAnnotation } from '../base/kubernetes/annotations.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import type { NodeChange } from './change.js';
import { ANNOTATIONS } from './keys.js';

const KEEP_NODE = ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'karpenter.sh/do-not-disrupt'];

const isProtected = (node: KubeNode): boolean => annotation(node, ANNOTATIONS.protected) !== undefined;

/** Saves the earlier values in the same write. Null stands for absent. */
export function disableScaleDown(node: KubeNode): NodeChange {
  const saved = jsonAnnotation(node.metadata.annotations, ANNOTATIONS.protected);
  const earlier = KEEP_NODE.map((key) => {
    const value = annotation(node, key) ?? null;
    return [key, value === 'true' && key in saved ? saved[key] : value];
  });
  return {
    annotations: {
      ...Object.fromEntries(KEEP_NODE.map((key) => [key, 'true'])),
      [ANNOTATIONS.protected]: JSON.stringify(Object.fromEntries(earlier)),
    },
  };
}

/** A value that someone changed meanwhile stays. */
export function restoreScaleDown(node: KubeNode): NodeChange | undefined {
  if (!isProtected(node)) return undefined;
  const saved = jsonAnnotation(node.metadata.annotations, ANNOTATIONS.protected);
  const restored = KEEP_NODE.filter((key) => key in saved && annotation(node, key) === 'true').map(
    (key): [string, string | null] => [key, typeof saved[key] === 'string' ? saved[key] : null],
  );
  return { annotations: { ...Object.fromEntries(restored), [ANNOTATIONS.protected]: null } };
}
