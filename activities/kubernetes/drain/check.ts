import { setTimeout as sleep } from 'node:timers/promises';
import { claimsOf } from '../../../core/drain/ledger.js';
import type { DrainOptions } from '../../../core/drain/options.js';
import { type DrainPlan, movingPods, planDrain, stopsCordon } from '../../../core/drain/plan.js';
import type { Cluster } from '../../../core/drain/room.js';
import { type DrainView, judgePods, surgeCandidates } from '../../../core/drain/view.js';
import { sameNode } from '../../../core/gate/change.js';
import { type Claim, currentNode } from '../../../core/gate/lock.js';
import type { KubeNode, KubePod } from '../../../core/kubernetes/objects.js';
import type { Taint } from '../../../core/kubernetes/taints.js';
import type { Pass, Report } from '../../../core/run/pass.js';
import type { Api } from '../api.js';
import { watchForNews } from '../pass.js';
import { ALL_NODES, RUNNING_PODS } from '../shared.js';
import { Watches } from '../watches.js';
import { announceBlockers } from './announce.js';
import { lookIntoSurges } from './surge.js';
import { type DrainRequest, watchDrain } from './view.js';
import { volumeFinder } from './volumes.js';

/** A large cluster changes all the time, and a plan need not follow each change. */
const REPLAN_MS = 250;

/** Gives a function that plans the drain for a view. The cluster's pods are read only where some need room. */
function planner(watches: Watches, taints: Taint[]): (view: DrainView) => Promise<DrainPlan> {
  const volumeOf = volumeFinder(watches.api);
  let nodes: { items: KubeNode[] } | undefined;
  let pods: { items: KubePod[] } | undefined;
  let surges: DrainView['surges'] = [];

  return async (view) => {
    const moving = movingPods(judgePods(view));
    if (moving.length > 0 || view.dnsPods.length > 0) {
      [nodes, pods] = await Promise.all([nodes ?? watches.shared(ALL_NODES), pods ?? watches.shared(RUNNING_PODS)]);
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
    surges = [...surges, ...(await lookIntoSurges(watches.api, candidates))];
    return planDrain(
      { ...view, surges },
      { nodes: nodes?.items ?? [], pods: pods?.items ?? [], volumeAffinity },
      taints,
    );
  };
}

/** Waits until nothing that needs a decision stands before the cordon. */
export function checkDrain(
  { api }: { api: Api },
  input: Claim & Pass & DrainRequest,
): Promise<Report<Omit<DrainPlan, 'blockers'> | null>> {
  return Watches.during(api, async (watches) => {
    const view = await watchDrain(watches, input, (node) => currentNode(node, input));
    const plan = planner(watches, []);
    let plannedAt = 0;
    const report = await watchForNews(watches, input, async () => {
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
export function previewDrain(api: Api, node: KubeNode, options: DrainOptions, taints: Taint[]): Promise<DrainPlan> {
  const target = { node: node.metadata.name, uid: node.metadata.uid };
  return Watches.during(api, async (watches) => {
    const request = { ...target, options, ledger: { pods: [], waivers: [], surges: [] } };
    const view = await watchDrain(watches, request, (current) => sameNode(current, target));
    return planner(watches, taints)(await view());
  });
}
