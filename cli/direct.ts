// For commands that read or write the cluster themselves, with no Temporal.
import { setTimeout as sleep } from 'node:timers/promises';
import { loadSettings } from '../activities/files/settings.js';
import type { Api } from '../activities/kubernetes/api.js';
import { clusterUid } from '../activities/kubernetes/cluster.js';
import { refusalOf } from '../activities/kubernetes/errors.js';
import { findNode } from '../activities/kubernetes/node.js';
import { HauloutError } from '../core/errors.js';
import type { Target } from '../core/gate/change.js';
import type { KubeNode } from '../core/kubernetes/objects.js';
import { prefixOf, type Settings } from '../core/settings.js';
import type { Connections } from './connections.js';

export async function lookAround(
  connections: Connections,
  input: { cluster?: string },
): Promise<{ api: Api; settings: Settings }> {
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
): Promise<{ api: Api; node: KubeNode; target: Target; settings: Settings }> {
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
