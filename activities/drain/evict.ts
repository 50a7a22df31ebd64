import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { isTerminating } from '../../core/drain/filters.js';
import { skippedPods } from '../../core/drain/plan.js';
import { RETURN_MS } from '../../core/drain/returns.js';
import { decideRound, uncordonedRound } from '../../core/drain/round.js';
import { filterPods, surgeCandidates } from '../../core/drain/snapshot.js';
import type { DrainState, PodOutcome } from '../../core/drain/state.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { Watches } from '../clients/kubernetes/watches.js';
import { watchUntilChanged } from '../runtime/watch.js';
import { announceBlockers } from './announce.js';
import { Evictor } from './evictor.js';
import { type DrainRequest, watchDrain } from './snapshot.js';
import { planSurges } from './surge.js';

export interface EvictionProgress {
  /** New entries for the ledger. The pass acts on none of them. */
  news: DrainState;
  /** UIDs of the tracked pods that have not begun to leave. */
  staying: string[];
  /** Given once the drain is done. */
  skipped: PodOutcome[];
}

/** Evicts, wave by wave, as budgets allow, until the node is empty or there is news. */
export function evictPods(
  { api }: { api: KubernetesApi },
  input: Fence & WatchInput & DrainRequest & { cordonedAt: number },
): Promise<WatchResult<EvictionProgress>> {
  return Watches.during(api, async (watches) => {
    const look = await watchDrain(watches, input, (node) => requireCurrentNode(node, input));
    const remover = new Evictor(watches.api, input.options.gracePeriod);
    const tracked = new Set(input.ledger.pods.map(({ uid }) => uid));

    const lingers = input.ledger.pods.some(({ mayReturn }) => mayReturn);
    let doneAt = Infinity;

    const report = await watchUntilChanged(watches, input, async () => {
      const view = await look();
      // A held node stays closed without its cordon; any other would fill up again.
      const round =
        view.node.spec?.unschedulable || input.hold
          ? decideRound(view, input.cordonedAt, remover)
          : uncordonedRound(view);
      doneAt = round.done ? Math.min(doneAt, view.now + (lingers ? RETURN_MS : 0)) : Infinity;
      const done = view.now >= doneAt;
      const refused = await remover.send(round.removals);
      const closed = round.removals.filter(({ how }) => how === 'ask').map(({ pod }) => pod);
      const surges = await planSurges(watches.api, surgeCandidates(closed, view));
      const news = { pods: round.arrivals, waivers: round.waivers, surges };
      const staying = view.present
        .filter((pod) => tracked.has(pod.metadata.uid) && !isTerminating(pod) && !remover.removed.has(pod.metadata.uid))
        .map(({ metadata }) => metadata.uid);
      return {
        done,
        routine: !round.blockers.some(({ needsDecision }) => needsDecision),
        progress: tracked.size - staying.length,
        urgent: Object.values(news).some((entries) => entries.length > 0),
        outcome: { news, staying, skipped: done ? skippedPods(filterPods(view)) : [] },
        blockers: [...round.blockers, ...refused.blockers],
        wakeAt: Math.min(round.wakeAt, refused.wakeAt, doneAt),
      };
    });
    if (report.outcome.news.surges.length === 0) await announceBlockers(api, input, report.blockers);
    return report;
  });
}
