// For commands that read or write the cluster themselves, with no Temporal.
import { setTimeout as sleep } from 'node:timers/promises';
import { loadSettings } from '../activities/clients/files/settings.js';
import type { KubernetesApi } from '../activities/clients/kubernetes/api.js';
import { clusterUid } from '../activities/clients/kubernetes/cluster.js';
import { refusalOf } from '../activities/clients/kubernetes/errors.js';
import { findNode } from '../activities/clients/kubernetes/node.js';
import { HauloutError } from '../core/base/errors.js';
import type { KubeNode } from '../core/base/kubernetes/objects.js';
import type { Settings } from '../core/contract/settings.js';
import type { NodeRef } from '../core/gate/change.js';
import { prefixOf } from '../core/gate/settings.js';
import type { Connections } from './connections.js';

export async function lookAround(
  connections: Connections,
  input: { cluster?: string },
): Promise<{ api: KubernetesApi; settings: Settings }> {
  const settings = await loadSettings();
  const api = await connections.kubernetes();
  if (input.cluster && input.cluster !== (await clusterUid(api))) {
    throw new HauloutError('WrongCluster', `${api.server} is not the cluster ${input.cluster}. Nothing was changed.`);
  }
  return { api, settings };
}

export async function lookAt(
  connections: Connections,
  input: { node: string; cluster?: string },
): Promise<{ api: KubernetesApi; node: KubeNode; target: NodeRef; settings: Settings }> {
  const { api, settings } = await lookAround(connections, input);
  const node = await findNode(api, input.node);
  return { api, node, settings, target: { node: input.node, uid: node.metadata.uid, prefix: prefixOf(settings) } };
}

/** Stands in for Temporal's retries: a write whose reply was lost is recognised by its repeat. */
export async function againUnlessRefused<T>(write: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await write();
    } catch (error) {
      if (refusalOf(error) ?? tries === 3) throw error;
      await sleep(250);
    }
  }
}
