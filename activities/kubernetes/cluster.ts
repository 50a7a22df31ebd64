import { HauloutError } from '../../core/errors.js';
import type { Api } from './api.js';
import { NAMESPACES } from './resources.js';

/** A cluster has no ID of its own; the UID of kube-system serves as one. */
export async function clusterUid(api: Api): Promise<string> {
  const namespace = await api.get(NAMESPACES, { name: 'kube-system' });
  if (namespace) return namespace.metadata.uid;
  throw new HauloutError('WrongCluster', `${api.server} has no namespace kube-system. Is it a Kubernetes API server?`);
}
