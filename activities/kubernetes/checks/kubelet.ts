// What the kubelet itself is asked, through the API server.
import { samplesOf } from '../../../core/checks/metrics.js';
import { type Reading, readSelinux } from '../../../core/checks/selinux.js';
import { type Claim, currentNode } from '../../../core/gate/lock.js';
import type { Api } from '../api.js';
import { ApiError } from '../errors.js';
import { NODES } from '../resources.js';

const BOOT_ID_MS = 5000;

const ask = (api: Api, name: string, ...path: string[]): Promise<string> =>
  api.getText(NODES, { name, subresource: 'proxy', path });

/** Undefined where the kubelet gives none: it is down, out of reach, or not Haulout's to ask. */
export async function askBootId(api: Api, node: string): Promise<string | undefined> {
  const metrics = await ask(api.within(BOOT_ID_MS), node, 'metrics', 'cadvisor').catch(() => '');
  api.signal.throwIfAborted();
  return samplesOf(metrics, 'machine_').find(({ labels }) => labels.boot_id)?.labels.boot_id;
}

/** Gives the refusal where the metrics are not to be had. A kubelet that is restarting is asked again. */
export async function readSelinuxMetrics({ api }: { api: Api }, claim: Claim): Promise<Reading | string> {
  currentNode(await api.get(NODES, { name: claim.node }), claim);
  try {
    return readSelinux(await ask(api, claim.node, 'metrics'));
  } catch (error) {
    if (error instanceof ApiError && (error.final || error.code === 404)) return error.message;
    throw error;
  }
}
