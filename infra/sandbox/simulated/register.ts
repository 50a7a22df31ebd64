import pLimit from 'p-limit';
import type { KubernetesApi } from '../../../activities/clients/kubernetes/api.js';
import { NODES } from '../../../activities/clients/kubernetes/resources.js';
import { SIMULATED_LABEL } from './keys.js';

const AT_ONCE = 16;

export async function registerNodes(api: KubernetesApi, names: string[]): Promise<void> {
  const labels = { [SIMULATED_LABEL]: 'true' };
  await pLimit(AT_ONCE).map(names, (name) => api.create(NODES, {}, { metadata: { name, labels } }));
}
