import { type Blocker, isWaived } from '../base/blockers.js';
import { type KubeNode, type KubePod, nameOf } from '../base/kubernetes/objects.js';
import { compareText } from '../base/text.js';
import { budgetsOf, closedBudgetBlocker, type DisruptionBudget, neverOpens } from './disruption-budgets.js';
import { filterPod, type PodVerdict, type VerdictContext } from './filters.js';
import { type DrainState, ownerKey } from './state.js';

/** What a drain sees at one moment. */
export interface DrainSnapshot extends VerdictContext, DrainState {
  node: KubeNode;
  /** The pods that are on the node. */
  present: KubePod[];
  budgets: DisruptionBudget[];
  /** Cluster DNS pods on all nodes; needed only where this node has one. */
  dnsPods: KubePod[];
  now: number;
}

/** In the order of eviction. */
export function filterPods(view: DrainSnapshot): PodVerdict[] {
  return view.present
    .map((pod): PodVerdict => {
      const verdict = filterPod(pod, view);
      if (!isWaived(view.waivers, { type: 'PodReturns', uid: pod.metadata.uid })) return verdict;
      return { ...verdict, action: 'skip', reason: 'it would come straight back, and may stay', blockers: [] };
    })
    .sort((a, b) => a.rank - b.rank || compareText(nameOf(a.pod), nameOf(b.pod)));
}

export function budgetBlocker(pod: KubePod, budget: DisruptionBudget, { surges }: DrainState): Blocker {
  const surge = surges.find(({ owner }) => owner === ownerKey(pod));
  return closedBudgetBlocker(pod, budget, surge && { note: surge.note, helps: surge.scale !== undefined });
}

/** One pod of each controller that needs a surge and has not been looked into yet. */
export function surgeCandidates(pods: KubePod[], view: DrainSnapshot): { pod: KubePod; budget: DisruptionBudget }[] {
  if (!view.options.surge) return [];
  const seen = new Set(view.surges.map(({ owner }) => owner));
  return pods.flatMap((pod) => {
    const [budget, second] = budgetsOf(pod, view.budgets);
    if (!budget || second || !neverOpens(budget) || seen.has(ownerKey(pod))) return [];
    seen.add(ownerKey(pod));
    return [{ pod, budget }];
  });
}
