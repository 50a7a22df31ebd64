import { type KubeNode, type KubePod, nameOf } from '../kubernetes/objects.js';
import { type Blocker, compareText, isWaived } from '../run/blockers.js';
import { type Budget, budgetsOf, closedBudget, neverOpens } from './budgets.js';
import { type Ledger, ownerKey } from './ledger.js';
import { judgePod, type PodVerdict, type VerdictContext } from './verdict.js';

/** What a drain sees at one moment. */
export interface DrainView extends VerdictContext, Ledger {
  node: KubeNode;
  /** The pods that are on the node. */
  present: KubePod[];
  budgets: Budget[];
  /** Cluster DNS pods on all nodes; needed only where this node has one. */
  dnsPods: KubePod[];
  now: number;
}

/** In the order of eviction. */
export function judgePods(view: DrainView): PodVerdict[] {
  return view.present
    .map((pod): PodVerdict => {
      const verdict = judgePod(pod, view);
      if (!isWaived(view.waivers, { type: 'PodReturns', uid: pod.metadata.uid })) return verdict;
      return { ...verdict, action: 'skip', reason: 'it would come straight back, and may stay', blockers: [] };
    })
    .sort((a, b) => a.rank - b.rank || compareText(nameOf(a.pod), nameOf(b.pod)));
}

export function budgetBlocker(pod: KubePod, budget: Budget, { surges }: Ledger): Blocker {
  const surge = surges.find(({ owner }) => owner === ownerKey(pod));
  return closedBudget(pod, budget, surge && { note: surge.note, helps: surge.scale !== undefined });
}

/** One pod of each controller that needs a surge and has not been looked into yet. */
export function surgeCandidates(pods: KubePod[], view: DrainView): { pod: KubePod; budget: Budget }[] {
  if (!view.options.surge) return [];
  const seen = new Set(view.surges.map(({ owner }) => owner));
  return pods.flatMap((pod) => {
    const [budget, second] = budgetsOf(pod, view.budgets);
    if (!budget || second || !neverOpens(budget) || seen.has(ownerKey(pod))) return [];
    seen.add(ownerKey(pod));
    return [{ pod, budget }];
  });
}
