import { HauloutError } from '../base/errors.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import type { Taint } from '../base/kubernetes/taints.js';

/** One write to a Node. A null removes an annotation or a label; `taints` is the whole new list. */
export interface NodeChange {
  annotations?: Record<string, string | null>;
  labels?: Record<string, string | null>;
  taints?: Taint[];
  unschedulable?: boolean;
}

/** A node as it was pinned: by its UID, since its name may come to mean another machine. */
export interface NodeRef {
  node: string;
  uid: string;
  /** The gate's prefix. */
  prefix: string;
}

/** Later changes win. */
export function combineChanges(...changes: (NodeChange | undefined)[]): NodeChange {
  return changes.reduce<NodeChange>(
    (all, change) => ({ ...all, ...change, annotations: { ...all.annotations, ...change?.annotations } }),
    {},
  );
}

/** The pinned node, or a refusal where it is gone or another has its name. */
export function requireSameNode(node: KubeNode | undefined, target: Pick<NodeRef, 'node' | 'uid'>): KubeNode {
  if (node?.metadata.uid === target.uid) return node;
  if (!node) throw new HauloutError('NodeNotFound', `${target.node} was deleted from the cluster meanwhile.`);
  throw new HauloutError(
    'NodeReplaced',
    `${target.node} was deleted and registered again (UID ${node.metadata.uid}, not ${target.uid}). ` +
      'The new node was left alone.',
  );
}
