import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { attachedVolumes, type VolumeSnapshot } from '../../core/drain/volumes.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { watchNode, watchPodsOn } from '../clients/kubernetes/node.js';
import { ATTACHMENTS, CLAIMS, VOLUMES } from '../clients/kubernetes/resources.js';
import { Watches } from '../clients/kubernetes/watches.js';
import type { KubernetesContext } from '../runtime/context.js';
import { watchUntilChanged } from '../runtime/watch.js';
import type { DrainRequest } from './snapshot.js';

type Volume = VolumeSnapshot['volumes'][number];

/** Returns a cached lookup of PersistentVolumes, by name or by the `namespace/name` of their claim. */
export function volumeFinder(api: KubernetesApi): (key: string) => Promise<Volume | undefined> {
  const known = new Map<string, Promise<Volume | undefined>>();
  const read = async (key: string): Promise<Volume | undefined> => {
    const [namespace, claim] = key.split('/');
    const name = claim ? (await api.get(CLAIMS, { namespace, name: claim }))?.spec?.volumeName : key;
    return name ? api.get(VOLUMES, { name }) : undefined;
  };
  return (key) => {
    const volume = known.get(key) ?? read(key);
    known.set(key, volume);
    return volume;
  };
}

/** Watches until the volumes of the evicted pods are detached from the node. */
export function awaitDetach(
  { api }: KubernetesContext,
  input: Fence & WatchInput & DrainRequest,
): Promise<WatchResult<null>> {
  const { pods: evicted, waivers } = input.ledger;
  return Watches.during(api, async (watches) => {
    const find = volumeFinder(watches.api);
    const [node, pods, allAttachments] = await Promise.all([
      watchNode(watches, input.node),
      watchPodsOn(watches, input.node),
      watches.informer(ATTACHMENTS),
    ]);
    return watchUntilChanged(watches, input, async () => {
      const attachments = allAttachments.items.filter(({ spec }) => spec.nodeName === input.node);
      const keys = [
        ...evicted.flatMap(({ claims = [] }) => claims),
        ...attachments.flatMap(({ spec }) => spec.source.persistentVolumeName ?? []),
      ];
      const found = (await Promise.all(keys.map(find))).filter((volume) => volume !== undefined);
      const volumes = [...new Map(found.map((volume) => [volume.metadata.uid, volume])).values()];
      const snapshot = {
        node: requireCurrentNode(node(), input),
        staying: pods.items,
        evicted,
        attachments,
        volumes,
        waivers,
      };
      const blockers = attachedVolumes(snapshot);
      return { done: blockers.length === 0, outcome: null, blockers };
    });
  });
}
