import type { KubeNode } from '../../core/base/kubernetes/objects.js';
import type { NodeChange } from '../../core/gate/change.js';
import type { Fence } from '../../core/gate/lock.js';
import { type GateState, readGate } from '../../core/gate/state.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { type NodeEvent, postEvent } from '../clients/kubernetes/events.js';
import { changeNodeFenced } from '../clients/kubernetes/node.js';

export async function changeNodeWithEvent(
  api: KubernetesApi,
  fence: Fence,
  decide: (node: KubeNode) => NodeChange | undefined,
  tell: (gate: GateState) => Omit<NodeEvent, 'key'> | false,
): Promise<GateState> {
  const { node } = await changeNodeFenced(api, fence, decide);
  const gate = readGate(node, fence.prefix);
  const event = tell(gate);
  if (event) await postEvent(api, fence, { ...event, key: String(fence.step) });
  return gate;
}
