import { MANAGED_BY } from '../../core/kubernetes/objects.js';
import type { Api } from './api.js';
import { tolerating } from './errors.js';
import { NAMESPACES } from './resources.js';

export async function ensureNamespace(api: Api, name: string, labels?: Record<string, string>): Promise<void> {
  if (await api.get(NAMESPACES, { name })) return;
  await tolerating([409], api.create(NAMESPACES, {}, { metadata: { name, labels: { ...MANAGED_BY, ...labels } } }));
}
