import type { Ledger } from '../../../core/drain/ledger.js';
import { skipped } from '../../../core/drain/plan.js';
import { RETURN_MS } from '../../../core/drain/returns.js';
import { decideRound, uncordonedRound } from '../../../core/drain/round.js';
import { isLeaving } from '../../../core/drain/verdict.js';
import { judgePods, surgeCandidates } from '../../../core/drain/view.js';
import { type Claim, currentNode } from '../../../core/gate/lock.js';
import type { Pass, Report } from '../../../core/run/pass.js';
import type { PodOutcome } from '../../../core/run/record.js';
import type { Api } from '../api.js';
import { watchForNews } from '../pass.js';
import { Watches } from '../watches.js';
import { announceBlockers } from './announce.js';
import { Remover } from './remover.js';
import { lookIntoSurges } from './surge.js';
import { type DrainRequest, watchDrain } from './view.js';

export interface EvictionProgress {
  /** New entries for the ledger. The pass acts on none of them. */
  news: Ledger;
  /** UIDs of the tracked pods that have not begun to leave. */
  staying: string[];
  /** Given once the drain is done. */
  skipped: PodOutcome[];
}

/** Evicts, wave by wave, as budgets allow, until the node is empty or there is news. */
export function evictPods(
  { api }: { api: Api },
  input: Claim & Pass & DrainRequest & { cordonedAt: number },
): Promise<Report<EvictionProgress>> {
  return Watches.during(api, async (watches) => {
    const look = await watchDrain(watches, input, (node) => currentNode(node, input));
    const remover = new Remover(watches.api, input.options.gracePeriod);
    const tracked = new Set(input.ledger.pods.map(({ uid }) => uid));

    const lingers = input.ledger.pods.some(({ mayReturn }) => mayReturn);
    let doneAt = Infinity;

    const report = await watchForNews(watches, input, async () => {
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
      const surges = await lookIntoSurges(watches.api, surgeCandidates(closed, view));
      const news = { pods: round.arrivals, waivers: round.waivers, surges };
      const staying = view.present
        .filter((pod) => tracked.has(pod.metadata.uid) && !isLeaving(pod) && !remover.removed.has(pod.metadata.uid))
        .map(({ metadata }) => metadata.uid);
      return {
        done,
        routine: !round.blockers.some(({ needsDecision }) => needsDecision),
        progress: tracked.size - staying.length,
        urgent: Object.values(news).some((entries) => entries.length > 0),
        outcome: { news, staying, skipped: done ? skipped(judgePods(view)) : [] },
        blockers: [...round.blockers, ...refused.blockers],
        wakeAt: Math.min(round.wakeAt, refused.wakeAt, doneAt),
      };
    });
    if (report.outcome.news.surges.length === 0) await announceBlockers(api, input, report.blockers);
    return report;
  });
}
