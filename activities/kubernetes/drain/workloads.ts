import { newcomers, podsByOwner, type Workload, workloadBlocker } from '../../../core/drain/workloads.js';
import { controllerOf } from '../../../core/kubernetes/objects.js';
import type { Pass, Report } from '../../../core/run/pass.js';
import type { Api } from '../api.js';
import { watchForNews } from '../pass.js';
import { RUNNING_PODS } from '../shared.js';
import { Watches } from '../watches.js';

/** How long a controller gets to make a replacement. */
const REPLACEMENT_MS = 10_000;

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
    const all = await watches.shared(RUNNING_PODS, (pod) => owners.includes(controllerOf(pod)?.uid ?? ''));
    const awaited = { ...input.awaited };
    return watchForNews(watches, input, () => {
      const [byOwner, early] = [podsByOwner(all.items, owners), Date.now() < lateAt];
      const blockers = input.workloads.flatMap((workload) => {
        const pods = byOwner.get(workload.owner) ?? [];
        const uids = (awaited[workload.owner] ??= newcomers(workload, pods).map(({ metadata }) => metadata.uid));
        return workloadBlocker(workload, pods, new Set(uids), early) ?? [];
      });
      const wakeAt = early ? lateAt : undefined;
      return { done: blockers.length === 0, routine: true, outcome: awaited, blockers, wakeAt };
    });
  });
}
