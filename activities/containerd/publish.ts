// Recording in the cluster what a containerd step did on the host.
import { isManagedByHaulout } from '../../core/base/kubernetes/objects.js';
import type { Handler, Runtime } from '../../core/containerd/runtime-schema.js';
import { holdChange } from '../../core/gate/hold.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import { type Hold, readGate } from '../../core/gate/state.js';
import { runtimeChange, runtimeClass } from '../../core/host/labels.js';
import type { HostResult } from '../../core/host/result.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { retryOnConflict } from '../clients/kubernetes/errors.js';
import { changeNodeFenced } from '../clients/kubernetes/node.js';
import { RUNTIME_CLASSES } from '../clients/kubernetes/resources.js';
import type { KubernetesContext } from '../runtime/context.js';

/** Creates or updates a RuntimeClass. Returns false, and changes nothing, if it is someone else's. */
function applyRuntimeClass(api: KubernetesApi, prefix: string, name: string, handler: Handler): Promise<boolean> {
  return retryOnConflict(async () => {
    const found = await api.get(RUNTIME_CLASSES, { name });
    if (found && !isManagedByHaulout(found)) return false;
    const body = runtimeClass(prefix, name, handler, found);
    await (found ? api.patch(RUNTIME_CLASSES, { name }, body) : api.create(RUNTIME_CLASSES, {}, body));
    return true;
  });
}

/** Writes the node's handler labels and digest, and the RuntimeClasses. Returns the classes that others own. */
export async function publishRuntime(
  { api }: KubernetesContext,
  input: Fence & Pick<HostResult, 'handlers' | 'digest'> & { runtime?: Runtime },
): Promise<string[]> {
  // The host has changed, so the cluster must learn of it whatever became of the hold.
  const fence = { ...input, hold: null };
  const { node } = await changeNodeFenced(api, fence, (current) => runtimeChange(current, input.prefix, input));
  requireCurrentNode(node, fence);
  const foreign: string[] = [];
  for (const [name, handler] of Object.entries(input.runtime?.handlers ?? {})) {
    if (!handler || !input.handlers?.includes(name)) continue;
    if (!(await applyRuntimeClass(api, input.prefix, name, handler))) foreign.push(name);
  }
  return foreign;
}

/** Holds a node that a host step has left broken. A hold that is there already stays. */
export async function holdBrokenNode({ api }: KubernetesContext, input: Fence & { wanted: Hold }): Promise<void> {
  await changeNodeFenced(api, input, (node) => {
    const { hold, taints } = readGate(node, input.prefix);
    return holdChange(node, input.prefix, hold && taints.length > 0 ? hold : input.wanted);
  });
}
