import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeNode, KubePod } from '../../core/base/kubernetes/objects.js';
import type { Taint } from '../../core/base/kubernetes/taints.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import type { DrainOptions } from '../../core/drain/options.js';
import { type DrainPlan, movingPods, planDrain, stopsCordon } from '../../core/drain/plan.js';
import type { Cluster } from '../../core/drain/room.js';
import { type DrainSnapshot, filterPods, surgeCandidates } from '../../core/drain/snapshot.js';
import { claimsOf } from '../../core/drain/state.js';
import { requireSameNode } from '../../core/gate/change.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { ALL_NODES, RUNNING_PODS } from '../clients/kubernetes/shared-informers.js';
import { Watches } from '../clients/kubernetes/watches.js';
import { watchUntilChanged } from '../runtime/watch.js';
import { announceBlockers } from './announce.js';
import { type DrainRequest, watchDrain } from './snapshot.js';
import { planSurges } from './surge.js';
import { volumeFinder } from './volumes.js';

/** A large cluster changes all the time, and a plan need not follow each change. */
const REPLAN_MS = 250;

/** Gives a function that plans the drain for a view. The cluster's pods are read only where some need room. */
function planner(watches: Watches, taints: Taint[]): (view: DrainSnapshot) => Promise<DrainPlan> {
  const volumeOf = volumeFinder(watches.api);
  let nodes: { items: KubeNode[] } | undefined;
  let pods: { items: KubePod[] } | undefined;
  let surges: DrainSnapshot['surges'] = [];

  return async (view) => {
    const moving = movingPods(filterPods(view));
    if (moving.length > 0 || view.dnsPods.length > 0) {
      [nodes, pods] = await Promise.all([
        nodes ?? watches.sharedInformer(ALL_NODES),
        pods ?? watches.sharedInformer(RUNNING_PODS),
      ]);
    }
    const volumeAffinity: Cluster['volumeAffinity'] = new Map();
    for (const pod of moving) {
      // An ephemeral volume is made anew wherever its pod goes.
      const volumes = pod.spec?.volumes?.filter(({ ephemeral }) => !ephemeral);
      const kept = await Promise.all(claimsOf({ ...pod, spec: { containers: [], volumes } }).map(volumeOf));
      volumeAffinity.set(
        pod.metadata.uid,
        kept.flatMap((volume) => volume?.spec?.nodeAffinity?.required ?? []),
      );
    }
    const candidates = surgeCandidates(moving, { ...view, surges });
    surges = [...surges, ...(await planSurges(watches.api, candidates))];
    return planDrain(
      { ...view, surges },
      { nodes: nodes?.items ?? [], pods: pods?.items ?? [], volumeAffinity },
      taints,
    );
  };
}

/** Waits until nothing that needs a decision stands before the cordon. */
export function checkDrain(
  { api }: { api: KubernetesApi },
  input: Fence & WatchInput & DrainRequest,
): Promise<WatchResult<Omit<DrainPlan, 'blockers'> | null>> {
  return Watches.during(api, async (watches) => {
    const view = await watchDrain(watches, input, (node) => requireCurrentNode(node, input));
    const plan = planner(watches, []);
    let plannedAt = 0;
    const report = await watchUntilChanged(watches, input, async () => {
      const early = plannedAt + REPLAN_MS - Date.now();
      if (early > 0) await sleep(early, undefined, { signal: api.signal });
      const { blockers, ...outcome } = await plan(await view());
      plannedAt = Date.now();
      const done = !blockers.some(stopsCordon);
      return { done, outcome: done ? outcome : null, blockers };
    });
    if (!report.done) await announceBlockers(api, input, report.blockers);
    return report;
  });
}

/** The plan as it stands now. `taints` are those that the run would add. */
export function previewDrain(
  api: KubernetesApi,
  node: KubeNode,
  options: DrainOptions,
  taints: Taint[],
): Promise<DrainPlan> {
  const target = { node: node.metadata.name, uid: node.metadata.uid };
  return Watches.during(api, async (watches) => {
    const request = { ...target, options, ledger: { pods: [], waivers: [], surges: [] } };
    const view = await watchDrain(watches, request, (current) => requireSameNode(current, target));
    return planner(watches, taints)(await view());
  });
}
