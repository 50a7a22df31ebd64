import { HauloutError } from '../../core/errors.js';
import { type NodeChange, sameNode, type Target } from '../../core/gate/change.js';
import { type Claim, decideStep } from '../../core/gate/lock.js';
import type { KubeNode, KubePod } from '../../core/kubernetes/objects.js';
import type { Api } from './api.js';
import { answered } from './errors.js';
import type { Mirror } from './mirror.js';
import { NODES, PODS } from './resources.js';
import type { Watches } from './watches.js';

const CONFLICTS = 10;

export async function findNode(api: Api, name: string): Promise<KubeNode> {
  const node = await api.get(NODES, { name });
  if (node) return node;
  throw new HauloutError('NodeNotFound', `The cluster at ${api.server} has no node ${name}. Nothing was changed.`);
}

/** Follows one node by name. The function gives it as it is now, or undefined once it is gone. */
export async function watchNode(watches: Watches, name: string): Promise<() => KubeNode | undefined> {
  const mirror = await watches.mirror(NODES, { fieldSelector: `metadata.name=${name}` });
  return () => mirror.items[0];
}

export function watchPodsOn(watches: Watches, node: string): Promise<Mirror<KubePod>> {
  return watches.mirror(PODS, { fieldSelector: `spec.nodeName=${node}` });
}

/** Runs a read, a decision and a conditional write again for as long as another writer gets in between. */
export async function againOnConflict<T>(attempt: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (!answered(error, 404, 409) || tries === CONFLICTS) throw error;
    }
  }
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
  api: Api,
  target: Pick<Target, 'node' | 'uid'>,
  decide: (node: KubeNode) => NodeChange | undefined | Promise<NodeChange | undefined>,
): Promise<Changed> {
  return againOnConflict(async () => {
    const node = sameNode(await api.get(NODES, { name: target.node }), target);
    const change = await decide(node);
    if (!change) return { node };
    return { before: node, node: await api.patch(NODES, { name: target.node }, patchOf(node, change)) };
  });
}

/** One numbered write of a run. With nothing to decide, it writes only the number. */
export function numberStep(
  api: Api,
  claim: Claim,
  decide: (node: KubeNode) => NodeChange | undefined = () => undefined,
): Promise<Changed> {
  return changeNode(api, claim, (node) => decideStep(node, claim, decide));
}
