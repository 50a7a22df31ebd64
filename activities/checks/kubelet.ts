// Reading a kubelet's metrics, through the API server's proxy.
import { samplesOf } from '../../core/checks/metrics.js';
import { type Reading, readSelinux } from '../../core/checks/selinux.js';
import type { Fence } from '../../core/gate/lock.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { ApiError } from '../clients/kubernetes/errors.js';
import { readCurrentNode } from '../clients/kubernetes/node.js';
import { NODES } from '../clients/kubernetes/resources.js';
import type { KubernetesContext } from '../runtime/context.js';

const BOOT_ID_MS = 5000;

const getFromKubelet = (api: KubernetesApi, name: string, ...path: string[]): Promise<string> =>
  api.getText(NODES, { name, subresource: 'proxy', path });

/** Returns the boot ID that the kubelet reports, or undefined if it is down, unreachable or forbidden. */
export async function readKubeletBootId(api: KubernetesApi, node: string): Promise<string | undefined> {
  const metrics = await getFromKubelet(api.withTimeout(BOOT_ID_MS), node, 'metrics', 'cadvisor').catch(() => '');
  api.signal.throwIfAborted();
  return samplesOf(metrics, 'machine_').find(({ labels }) => labels.boot_id)?.labels.boot_id;
}

/** Reads the kubelet's SELinux counters, or returns why they cannot be read. Temporary errors are thrown. */
export async function readSelinuxMetrics({ api }: KubernetesContext, fence: Fence): Promise<Reading | string> {
  await readCurrentNode(api, fence);
  try {
    return readSelinux(await getFromKubelet(api, fence.node, 'metrics'));
  } catch (error) {
    if (error instanceof ApiError && (error.final || error.code === 404)) return error.message;
    throw error;
  }
}
