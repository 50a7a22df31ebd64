import type { Api } from '../../../activities/kubernetes/api.js';
import { NODES } from '../../../activities/kubernetes/resources.js';
import { SIMULATED_LABEL } from './keys.js';

const AT_ONCE = 16;

export async function registerNodes(api: Api, names: string[]): Promise<void> {
  const waiting = names.values();
  const register = async (): Promise<void> => {
    for (const name of waiting)
      await api.create(NODES, {}, { metadata: { name, labels: { [SIMULATED_LABEL]: 'true' } } });
  };
  await Promise.all(Array.from({ length: AT_ONCE }, register));
}
