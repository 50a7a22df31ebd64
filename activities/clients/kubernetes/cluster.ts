import { HauloutError } from '../../../core/base/errors.js';
import type { KubernetesApi } from './api.js';
import { NAMESPACES } from './resources.js';

/** Returns the UID of kube-system, which stands in for an ID of the cluster. */
export async function clusterUid(api: KubernetesApi): Promise<string> {
  const namespace = await api.get(NAMESPACES, { name: 'kube-system' });
  if (namespace) return namespace.metadata.uid;
  throw new HauloutError('WrongCluster', `${api.server} has no namespace kube-system. Is it a Kubernetes API server?`);
}
