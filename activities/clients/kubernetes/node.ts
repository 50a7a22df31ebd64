// Reading, watching and changing one Node.
import { HauloutError } from '../../../core/base/errors.js';
import type { KubeNode, KubePod } from '../../../core/base/kubernetes/objects.js';
import { type NodeChange, type NodeRef, requireSameNode } from '../../../core/gate/change.js';
import { decideFencedWrite, type Fence, requireCurrentNode } from '../../../core/gate/lock.js';
import type { KubernetesApi } from './api.js';
import { retryOnConflict } from './errors.js';
import type { Informer } from './informer.js';
import { NODES, PODS } from './resources.js';
import type { Watches } from './watches.js';

export type NodeIdentity = Pick<NodeRef, 'node' | 'uid'>;

/** Reads a Node, or throws NodeNotFound. */
export async function findNode(api: KubernetesApi, name: string): Promise<KubeNode> {
  const node = await api.get(NODES, { name });
  if (node) return node;
  throw new HauloutError('NodeNotFound', `The cluster at ${api.server} has no node ${name}. Nothing was changed.`);
}

/** Reads a Node, and throws unless it still has this UID. */
export async function readSameNode(api: KubernetesApi, target: NodeIdentity): Promise<KubeNode> {
  return requireSameNode(await api.get(NODES, { name: target.node }), target);
}

/** Reads a run's Node, and throws unless the run still owns it and has made no write after `fence.step`. */
export async function readCurrentNode(api: KubernetesApi, fence: Fence): Promise<KubeNode> {
  return requireCurrentNode(await api.get(NODES, { name: fence.node }), fence);
}

/** Watches one Node. The returned function gives its latest version, or undefined once it is gone. */
export async function watchNode(watches: Watches, name: string): Promise<() => KubeNode | undefined> {
  const informer = await watches.informer(NODES, { fieldSelector: `metadata.name=${name}` });
  return () => informer.items[0];
}

export function watchPodsOn(watches: Watches, node: string): Promise<Informer<KubePod>> {
  return watches.informer(PODS, { fieldSelector: `spec.nodeName=${node}` });
}

function toMergePatch(node: KubeNode, { annotations, labels, taints, unschedulable }: NodeChange): object {
  return {
    // Resource versions are unique across objects, so this also pins the UID.
    metadata: { resourceVersion: node.metadata.resourceVersion, annotations, labels },
    spec: { taints, unschedulable: unschedulable === false ? null : unschedulable },
  };
}

interface NodeChangeResult {
  /** The Node as it was written, or as it was found where there was nothing to do. */
  node: KubeNode;
  /** The Node as it was before the write. Undefined if nothing was written. */
  before?: KubeNode;
}

/**
 * Reads a Node, lets `decide` say what to change, and patches the version that was read. After a conflict it starts
 * over. Every write to a Node goes through here.
 */
export function changeNode(
  api: KubernetesApi,
  target: NodeIdentity,
  decide: (node: KubeNode) => NodeChange | undefined | Promise<NodeChange | undefined>,
): Promise<NodeChangeResult> {
  return retryOnConflict(async () => {
    const node = await readSameNode(api, target);
    const change = await decide(node);
    if (!change) return { node };
    return { before: node, node: await api.patch(NODES, { name: target.node }, toMergePatch(node, change)) };
  });
}

/**
 * `changeNode` for a run that owns the node. It checks the run's lock and hold, and writes `fence.step` along with the
 * change, so a repeated or late activity writes nothing. Without `decide` it writes only the step number.
 */
export function changeNodeFenced(
  api: KubernetesApi,
  fence: Fence,
  decide: (node: KubeNode) => NodeChange | undefined = () => undefined,
): Promise<NodeChangeResult> {
  return changeNode(api, fence, (node) => decideFencedWrite(node, fence, decide));
}

/** Whether an error says that the Node was deleted, or that its name now belongs to another Node. */
export const isNodeGone = (error: unknown): boolean =>
  error instanceof HauloutError && ['NodeNotFound', 'NodeReplaced'].includes(error.type);
