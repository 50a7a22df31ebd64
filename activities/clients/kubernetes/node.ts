import { HauloutError } from '../../../core/base/errors.js';
import type { KubeNode, KubePod } from '../../../core/base/kubernetes/objects.js';
import { type NodeChange, type NodeRef, requireSameNode } from '../../../core/gate/change.js';
import { decideFencedWrite, type Fence } from '../../../core/gate/lock.js';
import type { KubernetesApi } from './api.js';
import { retryOnConflict } from './errors.js';
import type { Informer } from './informer.js';
import { NODES, PODS } from './resources.js';
import type { Watches } from './watches.js';

export async function findNode(api: KubernetesApi, name: string): Promise<KubeNode> {
  const node = await api.get(NODES, { name });
  if (node) return node;
  throw new HauloutError('NodeNotFound', `The cluster at ${api.server} has no node ${name}. Nothing was changed.`);
}

/** Follows one node by name. The function gives it is now, or undefined once it is gone. */
export async function watchNode(watches: Watches, name: string): Promise<() => KubeNode | undefined> {
  const mirror = await watches.informer(NODES, { fieldSelector: `metadata.name=${name}` });
  return () => mirror.items[0];
}

export function watchPodsOn(watches: Watches, node: string): Promise<Informer<KubePod>> {
  return watches.informer(PODS, { fieldSelector: `spec.nodeName=${node}` });
}

function patchOf(node: KubeNode, { annotations, labels, taints, unschedulable }: NodeChange): object {
  return {
    // Resource versions are unique across objects, so this also pins the UID.
    metadata: { resourceVersion: node.metadata.resourceVersion, annotations, labels },
    spec: { taints, unschedulable: unschedulable === false ? null : unschedulable },
  };
}

export interface Changed {
  /** The Node as it was written, or as it was found where there was nothing to do. */
  node: KubeNode;
  /** The Node that the write replaced. Undefined where there was none. */
  before?: KubeNode;
}

/** Every change to a Node goes through here: read, decide, and write against the version that was read. */
export function changeNode(
  api: KubernetesApi,
  target: Pick<NodeRef, 'node' | 'uid'>,
  decide: (node: KubeNode) => NodeChange | undefined | Promise<NodeChange | undefined>,
): Promise<Changed> {
  return retryOnConflict(async () => {
    const node = requireSameNode(await api.get(NODES, { name: target.node }), target);
    const change = await decide(node);
    if (!change) return { node };
    return { before: node, node: await api.patch(NODES, { name: target.node }, patchOf(node, change)) };
  });
}

/** One numbered write of a run. With nothing to decide, it writes only the number. */
export function changeNodeFenced(
  api: KubernetesApi,
  fence: Fence,
  decide: (node: KubeNode) => NodeChange | undefined = () => undefined,
): Promise<Changed> {
  return changeNode(api, fence, (node) => decideFencedWrite(node, fence, decide));
}
