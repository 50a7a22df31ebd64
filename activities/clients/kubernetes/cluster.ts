import { HauloutError } from '../../../core/base/errors.js';
import type { KubernetesApi } from './api.js';
import { NAMESPACES } from './resources.js';

/** A cluster has no ID of its own; the UID of kube-system serves as one. */
export async function clusterUid(api: KubernetesApi): Promise<string> {
  const namespace = await api.get(NAMESPACES, { name: 'kube-system' });
  if (namespace) return namespace.metadata.uid;
  throw new HauloutError('WrongCluster', `${api.server} has no namespace kube-system. Is it a Kubernetes API server?`);
}
