import { NODES } from '../clients/kubernetes/resources.js';
import type { ActivityContext } from '../runtime/context.js';

/** Checks that this worker can read its settings and list Nodes. Returns the URL of its API server. */
export async function describeWorker({ api, settings }: ActivityContext): Promise<string> {
  await Promise.all([settings(), api.list(NODES, { fieldSelector: 'metadata.name=' })]);
  return api.server;
}
