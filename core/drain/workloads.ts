// Whether the workloads that left a node serve again. It goes by pods alone, so it holds for any controller.
import type { Blocker } from '../base/blockers.js';
import { controllerOf, isReady, type KubePod, nameOf } from '../base/kubernetes/objects.js';
import { isTerminating } from './filters.js';

/** A controller, as it was before the drain. */
export interface Workload {
  owner: string;
  /** Such as `ReplicaSet shop/web-6d4f`. */
  name: string;
  /** Only a ReplicaSet is asked how many pods it wants. */
  replicaSet?: { namespace?: string; name: string };
  ready: number;
  /** UIDs of its pods that were not Ready. They are not the drain's doing. */
  unready: string[];
}

const UNREADY_KEPT = 50;

/** The pods of each of these controllers that are meant to stay. */
export function podsByOwner(pods: KubePod[], owners: string[]): Map<string, KubePod[]> {
  const found = new Map(owners.map((owner): [string, KubePod[]] => [owner, []]));
  for (const pod of pods) if (!isTerminating(pod)) found.get(controllerOf(pod)?.uid ?? '')?.push(pod);
  return found;
}

export function workloadsOf(moving: KubePod[], everyPod: KubePod[]): Workload[] {
  const names = new Map(
    moving.filter(isReady).flatMap((pod): [string, Pick<Workload, 'name' | 'replicaSet'>][] => {
      const owner = controllerOf(pod);
      const { namespace = '' } = pod.metadata;
      if (!owner) return [];
      const replicaSet = owner.kind === 'ReplicaSet' ? { namespace, name: owner.name } : undefined;
      return [[owner.uid, { name: `${owner.kind} ${namespace}/${owner.name}`, replicaSet }]];
    }),
  );
  return [...podsByOwner(everyPod, [...names.keys()])].map(([owner, pods]) => ({
    owner,
    name: owner,
    ...names.get(owner),
    ready: pods.filter(isReady).length,
    unready: pods
      .filter((pod) => !isReady(pod))
      .slice(0, UNREADY_KEPT)
      .map(({ metadata }) => metadata.uid),
  }));
}

export const startingPods = ({ unready }: Workload, pods: KubePod[]): KubePod[] =>
  pods.filter((pod) => !isReady(pod) && !unready.includes(pod.metadata.uid));

/**
 * `awaited` are the replacements that this run saw starting. Once they are Ready, pods that other drains moved
 * since do not keep it waiting. Where none is starting, `owed` tells a replacement that has yet to be made from a
 * workload that was scaled down or removed.
 */
export function workloadBlocker(
  workload: Workload,
  pods: KubePod[],
  awaited: ReadonlySet<string>,
  owed: boolean,
): Blocker | undefined {
  const ready = pods.filter(isReady).length;
  if (ready >= workload.ready) return undefined;
  const starting = startingPods(workload, pods);
  const arrived = pods.filter((pod) => awaited.has(pod.metadata.uid) && isReady(pod)).length;
  if (awaited.size > 0 && arrived === awaited.size) return undefined;
  const [first] = starting;
  if (!first && !owed) return undefined;
  const cause = first ? `${nameOf(first)} is not Ready` : 'a replacement has yet to be made';
  return {
    type: 'WorkloadNotReady',
    object: workload.name,
    needsDecision: false,
    message: `${ready} of its pods are Ready, where ${workload.ready} were: ${cause}`,
    fix: 'The node is back in service, but keeps its slot. Repair the workload, or cancel the run.',
  };
}
