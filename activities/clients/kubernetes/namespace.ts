import { MANAGED_BY } from '../../../core/base/kubernetes/objects.js';
import type { KubernetesApi } from './api.js';
import { ignoringStatus } from './errors.js';
import { NAMESPACES } from './resources.js';

/** Creates a namespace, labelled as Haulout's, unless it exists. */
export async function ensureNamespace(
  api: KubernetesApi,
  name: string,
  labels?: Record<string, string>,
): Promise<void> {
  if (await api.get(NAMESPACES, { name })) return;
  await ignoringStatus([409], api.create(NAMESPACES, {}, { metadata: { name, labels: { ...MANAGED_BY, ...labels } } }));
}
