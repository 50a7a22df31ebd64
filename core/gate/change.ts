import { HauloutError } from '../errors.js';
import type { KubeNode } from '../kubernetes/objects.js';
import type { Taint } from '../kubernetes/taints.js';

/** One write to a Node. A null removes an annotation or a label; `taints` is the whole new list. */
export interface NodeChange {
  annotations?: Record<string, string | null>;
  labels?: Record<string, string | null>;
  taints?: Taint[];
  unschedulable?: boolean;
}

/** A node as it was pinned: by its UID, since its name may come to mean another machine. */
export interface Target {
  node: string;
  uid: string;
  /** The gate's prefix. */
  prefix: string;
}

export const annotation = (node: KubeNode, key: string): string | undefined => node.metadata.annotations?.[key];

/** An annotation that holds a JSON object. Anything else reads as an empty one. */
export function jsonAnnotation(annotations: Record<string, string> | undefined, key: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(annotations?.[key] ?? '{}') as object) };
  } catch {
    return {};
  }
}

/** Later changes win. */
export function combine(...changes: (NodeChange | undefined)[]): NodeChange {
  return changes.reduce<NodeChange>(
    (all, change) => ({ ...all, ...change, annotations: { ...all.annotations, ...change?.annotations } }),
    {},
  );
}

/** The pinned node, or a refusal where it is gone or another has its name. */
export function sameNode(node: KubeNode | undefined, target: Pick<Target, 'node' | 'uid'>): KubeNode {
  if (node?.metadata.uid === target.uid) return node;
  if (!node) throw new HauloutError('NodeNotFound', `${target.node} was deleted from the cluster meanwhile.`);
  throw new HauloutError(
    'NodeReplaced',
    `${target.node} was deleted and registered again (UID ${node.metadata.uid}, not ${target.uid}). ` +
      'The new node was left alone.',
  );
}
