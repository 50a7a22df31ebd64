import type { Blocker } from '../../core/base/blockers.js';
import { controllerOf, type KubePod } from '../../core/base/kubernetes/objects.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { podsByOwner, startingPods, type Workload, workloadBlocker } from '../../core/drain/workloads.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { REPLICA_SETS } from '../clients/kubernetes/resources.js';
import { RUNNING_PODS } from '../clients/kubernetes/shared-informers.js';
import { Watches } from '../clients/kubernetes/watches.js';
import type { KubernetesContext } from '../runtime/context.js';
import { watchUntilChanged } from '../runtime/watch.js';

/** How long a controller that is not a ReplicaSet gets to make a replacement. */
const REPLACEMENT_MS = 120_000;
const RECHECK_MS = 5000;

async function replicasOf(api: KubernetesApi, { replicaSet, owner }: Workload): Promise<number | undefined> {
  if (!replicaSet) return undefined;
  const found = await api.get(REPLICA_SETS, replicaSet);
  return found?.metadata.uid === owner && !found.metadata.deletionTimestamp ? found.spec?.replicas : 0;
}

/** The UIDs of the replacement pods that were first seen starting, by their controller's UID. */
export type AwaitedPods = Record<string, string[]>;

/** Watches until the workloads that left a node are Ready again. */
export function awaitWorkloads(
  { api }: KubernetesContext,
  input: WatchInput & { workloads: Workload[]; drainedAt: number; awaited?: AwaitedPods },
): Promise<WatchResult<AwaitedPods>> {
  const owners = input.workloads.map(({ owner }) => owner);
  const lateAt = input.drainedAt + REPLACEMENT_MS;
  return Watches.during(api, async (watches) => {
    // Tracked one by one, so that a check costs as much as these workloads' pods, and not the cluster's.
    const workloadPods = new Map<string, KubePod>();
    const trackPod = (pod: KubePod, deleted = false): boolean => {
      const { uid } = pod.metadata;
      if (deleted || !owners.includes(controllerOf(pod)?.uid ?? '')) return workloadPods.delete(uid);
      workloadPods.set(uid, pod);
      return true;
    };
    for (const pod of (await watches.sharedInformer(RUNNING_PODS, trackPod)).items) trackPod(pod);
    const awaited = { ...input.awaited };
    const findBlocker = async (workload: Workload, pods: KubePod[]): Promise<Blocker | undefined> => {
      const starting = startingPods(workload, pods).map(({ metadata }) => metadata.uid);
      const uids = new Set((awaited[workload.owner] ??= starting));
      const blocker = workloadBlocker(workload, pods, uids, true);
      if (!blocker || starting.length > 0) return blocker;
      const wanted = await replicasOf(watches.api, workload);
      return workloadBlocker(workload, pods, uids, wanted === undefined ? Date.now() < lateAt : wanted > pods.length);
    };
    return watchUntilChanged(watches, input, async () => {
      const byOwner = podsByOwner([...workloadPods.values()], owners);
      const found = await Promise.all(input.workloads.map((each) => findBlocker(each, byOwner.get(each.owner) ?? [])));
      const blockers = found.filter((blocker) => blocker !== undefined);
      const wakeAt = Date.now() + RECHECK_MS;
      return { done: blockers.length === 0, routine: true, outcome: awaited, blockers, wakeAt };
    });
  });
}
