import { NODES } from '../clients/kubernetes/resources.js';
import type { ActivityContext } from '../runtime/context.js';

/** Fails wherever `begin` would for the worker's own reasons. */
export async function describeWorker({ api, settings }: ActivityContext): Promise<string> {
  await Promise.all([settings(), api.list(NODES, { fieldSelector: 'metadata.name=' })]);
  return api.server;
}
