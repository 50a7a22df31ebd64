// A drained node looks idle, and autoscalers remove idle nodes.
import type { KubeNode } from '../kubernetes/objects.js';
import { annotation, jsonAnnotation, type NodeChange } from './change.js';
import { OWN } from './keys.js';

const KEEP_NODE = ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'karpenter.sh/do-not-disrupt'];

const isProtected = (node: KubeNode): boolean => annotation(node, OWN.protected) !== undefined;

/** Saves the earlier values in the same write. Null stands for absent. */
export function protect(node: KubeNode): NodeChange {
  const saved = jsonAnnotation(node.metadata.annotations, OWN.protected);
  const earlier = KEEP_NODE.map((key) => {
    const value = annotation(node, key) ?? null;
    return [key, value === 'true' && key in saved ? saved[key] : value];
  });
  return {
    annotations: {
      ...Object.fromEntries(KEEP_NODE.map((key) => [key, 'true'])),
      [OWN.protected]: JSON.stringify(Object.fromEntries(earlier)),
    },
  };
}

/** A value that someone changed meanwhile stays. */
export function unprotect(node: KubeNode): NodeChange | undefined {
  if (!isProtected(node)) return undefined;
  const saved = jsonAnnotation(node.metadata.annotations, OWN.protected);
  const restored = KEEP_NODE.filter((key) => key in saved && annotation(node, key) === 'true').map(
    (key): [string, string | null] => [key, typeof saved[key] === 'string' ? saved[key] : null],
  );
  return { annotations: { ...Object.fromEntries(restored), [OWN.protected]: null } };
}
