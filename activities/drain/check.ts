// Planning a drain before the cordon: which pods would leave, and what would block them.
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
import type { KubernetesContext } from '../runtime/context.js';
import { watchUntilChanged } from '../runtime/watch.js';
import { announceBlockers } from './announce.js';
import { type DrainRequest, watchDrain } from './snapshot.js';
import { planSurges } from './surge.js';
import { volumeFinder } from './volumes.js';

/** The least time between two plans, since a large cluster changes all the time. */
const REPLAN_MS = 250;

/** Returns a function that plans the drain for a snapshot. It lists the cluster's pods only if some need room. */
function createPlanner(watches: Watches, taints: Taint[]): (snapshot: DrainSnapshot) => Promise<DrainPlan> {
  const volumeOf = volumeFinder(watches.api);
  let nodes: { items: KubeNode[] } | undefined;
  let pods: { items: KubePod[] } | undefined;
  let surges: DrainSnapshot['surges'] = [];

  return async (snapshot) => {
    const moving = movingPods(filterPods(snapshot));
    if (moving.length > 0 || snapshot.dnsPods.length > 0) {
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
    const candidates = surgeCandidates(moving, { ...snapshot, surges });
    surges = [...surges, ...(await planSurges(watches.api, candidates))];
    return planDrain(
      { ...snapshot, surges },
      { nodes: nodes?.items ?? [], pods: pods?.items ?? [], volumeAffinity },
      taints,
    );
  };
}

/** Watches until no blocker is left that must be settled before the cordon. Its outcome is the drain's plan. */
export function checkDrain(
  { api }: KubernetesContext,
  input: Fence & WatchInput & DrainRequest,
): Promise<WatchResult<Omit<DrainPlan, 'blockers'> | null>> {
  return Watches.during(api, async (watches) => {
    const readSnapshot = await watchDrain(watches, input, (node) => requireCurrentNode(node, input));
    const plan = createPlanner(watches, []);
    let plannedAt = 0;
    const result = await watchUntilChanged(watches, input, async () => {
      const early = plannedAt + REPLAN_MS - Date.now();
      if (early > 0) await sleep(early, undefined, { signal: api.signal });
      const { blockers, ...outcome } = await plan(await readSnapshot());
      plannedAt = Date.now();
      const done = !blockers.some(stopsCordon);
      return { done, outcome: done ? outcome : null, blockers };
    });
    if (!result.done) await announceBlockers(api, input, result.blockers);
    return result;
  });
}

/** Plans a drain once, and changes nothing. `taints` are those that the run would add. */
export function previewDrain(
  api: KubernetesApi,
  node: KubeNode,
  options: DrainOptions,
  taints: Taint[],
): Promise<DrainPlan> {
  const target = { node: node.metadata.name, uid: node.metadata.uid };
  return Watches.during(api, async (watches) => {
    const request = { ...target, options, ledger: { pods: [], waivers: [], surges: [] } };
    const readSnapshot = await watchDrain(watches, request, (current) => requireSameNode(current, target));
    return createPlanner(watches, taints)(await readSnapshot());
  });
}
