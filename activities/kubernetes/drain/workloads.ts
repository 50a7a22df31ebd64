import { newcomers, podsByOwner, type Workload, workloadBlocker } from '../../../core/drain/workloads.js';
import { controllerOf, type KubePod } from '../../../core/kubernetes/objects.js';
import type { Blocker } from '../../../core/run/blockers.js';
import type { Pass, Report } from '../../../core/run/pass.js';
import type { Api } from '../api.js';
import { watchForNews } from '../pass.js';
import { REPLICA_SETS } from '../resources.js';
import { RUNNING_PODS } from '../shared.js';
import { Watches } from '../watches.js';

/** How long a controller that is not a ReplicaSet gets to make a replacement. */
const REPLACEMENT_MS = 120_000;
const AGAIN_MS = 5000;

async function replicasOf(api: Api, { replicaSet, owner }: Workload): Promise<number | undefined> {
  if (!replicaSet) return undefined;
  const found = await api.get(REPLICA_SETS, replicaSet);
  return found?.metadata.uid === owner && !found.metadata.deletionTimestamp ? found.spec?.replicas : 0;
}

/** By controller, the replacements that the first pass saw starting. */
export type Awaited = Record<string, string[]>;

/** Waits until the workloads that left a node are Ready again. */
export function awaitWorkloads(
  { api }: { api: Api },
  input: Pass & { workloads: Workload[]; drainedAt: number; awaited?: Awaited },
): Promise<Report<Awaited>> {
  const owners = input.workloads.map(({ owner }) => owner);
  const lateAt = input.drainedAt + REPLACEMENT_MS;
  return Watches.during(api, async (watches) => {
    // Each look then costs what these workloads have, and not what the cluster has.
    const theirs = new Map<string, KubePod>();
    const note = (pod: KubePod, deleted = false): boolean => {
      const { uid } = pod.metadata;
      if (deleted || !owners.includes(controllerOf(pod)?.uid ?? '')) return theirs.delete(uid);
      theirs.set(uid, pod);
      return true;
    };
    for (const pod of (await watches.shared(RUNNING_PODS, note)).items) note(pod);
    const awaited = { ...input.awaited };
    const look = async (workload: Workload, pods: KubePod[]): Promise<Blocker | undefined> => {
      const starting = newcomers(workload, pods).map(({ metadata }) => metadata.uid);
      const uids = new Set((awaited[workload.owner] ??= starting));
      const blocker = workloadBlocker(workload, pods, uids, true);
      if (!blocker || starting.length > 0) return blocker;
      const wanted = await replicasOf(watches.api, workload);
      return workloadBlocker(workload, pods, uids, wanted === undefined ? Date.now() < lateAt : wanted > pods.length);
    };
    return watchForNews(watches, input, async () => {
      const byOwner = podsByOwner([...theirs.values()], owners);
      const seen = await Promise.all(input.workloads.map((each) => look(each, byOwner.get(each.owner) ?? [])));
      const blockers = seen.filter((blocker) => blocker !== undefined);
      return { done: blockers.length === 0, routine: true, outcome: awaited, blockers, wakeAt: Date.now() + AGAIN_MS };
    });
  });
}
