import { attachedVolumes, type VolumeView } from '../../../core/drain/volumes.js';
import { type Claim, currentNode } from '../../../core/gate/lock.js';
import type { Pass, Report } from '../../../core/run/pass.js';
import type { Api } from '../api.js';
import { watchNode, watchPodsOn } from '../node.js';
import { watchForNews } from '../pass.js';
import { ATTACHMENTS, CLAIMS, VOLUMES } from '../resources.js';
import { Watches } from '../watches.js';
import type { DrainRequest } from './view.js';

type Volume = VolumeView['volumes'][number];

/** Finds a persistent volume by its name, or by the `namespace/name` of its claim. Each is read once. */
export function volumeFinder(api: Api): (key: string) => Promise<Volume | undefined> {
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

export function awaitDetach({ api }: { api: Api }, input: Claim & Pass & DrainRequest): Promise<Report<null>> {
  const { pods: evicted, waivers } = input.ledger;
  return Watches.during(api, async (watches) => {
    const find = volumeFinder(watches.api);
    const [node, pods, all] = await Promise.all([
      watchNode(watches, input.node),
      watchPodsOn(watches, input.node),
      watches.mirror(ATTACHMENTS),
    ]);
    return watchForNews(watches, input, async () => {
      const attachments = all.items.filter(({ spec }) => spec.nodeName === input.node);
      const keys = [
        ...evicted.flatMap(({ claims = [] }) => claims),
        ...attachments.flatMap(({ spec }) => spec.source.persistentVolumeName ?? []),
      ];
      const found = (await Promise.all(keys.map(find))).filter((volume) => volume !== undefined);
      const volumes = [...new Map(found.map((volume) => [volume.metadata.uid, volume])).values()];
      const view = { node: currentNode(node(), input), staying: pods.items, evicted, attachments, volumes, waivers };
      const blockers = attachedVolumes(view);
      return { done: blockers.length === 0, outcome: null, blockers };
    });
  });
}
