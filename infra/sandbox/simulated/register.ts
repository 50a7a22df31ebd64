import pLimit from 'p-limit';
import type { Api } from '../../../activities/kubernetes/api.js';
import { NODES } from '../../../activities/kubernetes/resources.js';
import { SIMULATED_LABEL } from './keys.js';

const AT_ONCE = 16;

export async function registerNodes(api: Api, names: string[]): Promise<void> {
  const labels = { [SIMULATED_LABEL]: 'true' };
  await pLimit(AT_ONCE).map(names, (name) => api.create(NODES, {}, { metadata: { name, labels } }));
}
