// What the kubelet itself is asked, through the API server.
import { samplesOf } from '../../core/checks/metrics.js';
import { type Reading, readSelinux } from '../../core/checks/selinux.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { ApiError } from '../clients/kubernetes/errors.js';
import { NODES } from '../clients/kubernetes/resources.js';

const BOOT_ID_MS = 5000;

const ask = (api: KubernetesApi, name: string, ...path: string[]): Promise<string> =>
  api.getText(NODES, { name, subresource: 'proxy', path });

/** Undefined where the kubelet gives none: it is down, out of reach, or not Haulout's to ask. */
export async function readKubeletBootId(api: KubernetesApi, node: string): Promise<string | undefined> {
  const metrics = await ask(api.withTimeout(BOOT_ID_MS), node, 'metrics', 'cadvisor').catch(() => '');
  api.signal.throwIfAborted();
  return samplesOf(metrics, 'machine_').find(({ labels }) => labels.boot_id)?.labels.boot_id;
}

/** Gives the refusal where the metrics are not to be had. A kubelet that is restarting is asked again. */
export async function readSelinuxMetrics({ api }: { api: KubernetesApi }, fence: Fence): Promise<Reading | string> {
  requireCurrentNode(await api.get(NODES, { name: fence.node }), fence);
  try {
    return readSelinux(await ask(api, fence.node, 'metrics'));
  } catch (error) {
    if (error instanceof ApiError && (error.final || error.code === 404)) return error.message;
    throw error;
  }
}
