// One round of a drain under way: which pods to remove now, and what holds up the others.
import { type Blocker, isWaived, type Waiver } from '../base/blockers.js';
import { isFinished, type KubePod } from '../base/kubernetes/objects.js';
import {
  allowedBy,
  budgetsOf,
  budgetVersion,
  type DisruptionBudget,
  multipleBudgetsBlocker,
  neverOpens,
} from './disruption-budgets.js';
import { isLastDns, lastDnsBlocker } from './dns.js';
import { isTerminating, podBlocker, type PodVerdict } from './filters.js';
import { hasReturned, returnsBlocker } from './returns.js';
import { budgetBlocker, type DrainSnapshot, filterPods } from './snapshot.js';
import { applyWaivers, claimsOf, trackedPodOf, type TrackedPod } from './state.js';
import { slowAt, slowBlocker, stuckAt, stuckBlocker } from './stuck.js';

/** What this pass has done that its watches may not show yet. */
export interface SentEvictions {
  /** UIDs of the pods whose removal was accepted. */
  removed: ReadonlySet<string>;
  /** Evictions accepted against a budget, by its UID and resource version. */
  spent: ReadonlyMap<string, number>;
}

export interface Removal {
  pod: KubePod;
  /**
   * `delete` and `force` need a waiver. `ask` is an eviction that the budget will refuse: operators such as
   * KubeVirt keep a budget closed on purpose, and move the pod themselves when they see the request.
   */
  how: 'evict' | 'ask' | 'delete' | 'force';
  budget?: DisruptionBudget;
}

export interface EvictionRound {
  /** Nothing is left to wait for. */
  done: boolean;
  removals: Removal[];
  blockers: Blocker[];
  /** To be recorded before they are acted on. */
  arrivals: TrackedPod[];
  waivers: Waiver[];
  /** When time alone will change the picture. */
  wakeAt: number;
}

const emptyRound = (): EvictionRound => ({
  done: false,
  removals: [],
  blockers: [],
  arrivals: [],
  waivers: [],
  wakeAt: Infinity,
});

/** For a node that someone has uncordoned in the middle of its drain. */
export function uncordonedRound({ node }: DrainSnapshot): EvictionRound {
  const message = 'someone has uncordoned it, so the drain evicts no more';
  const fix = 'Cordon it again, or cancel the run.';
  return {
    ...emptyRound(),
    blockers: [{ type: 'Uncordoned', object: node.metadata.name, message, fix, needsDecision: true }],
  };
}

export function decideRound(view: DrainSnapshot, cordonedAt: number, sent: SentEvictions): EvictionRound {
  const round = emptyRound();
  const waived = (type: string, pod: KubePod): boolean => isWaived(view.waivers, { type, uid: pod.metadata.uid });
  /** Reports the blockers that are not waived, and tells whether the pod may go on. */
  const clears = (pod: KubePod, blockers: Blocker[]): boolean => {
    const { standing, granted } = applyWaivers(pod, blockers, view);
    round.blockers.push(...standing);
    round.waivers.push(...granted);
    return standing.length + granted.length === 0;
  };
  const passed = (time: number): boolean => {
    if (time > view.now) round.wakeAt = Math.min(round.wakeAt, time);
    return time <= view.now;
  };

  // A finalizer can keep a pod for ever, even after it was force-deleted.
  const abandoned = (pod: KubePod): boolean =>
    waived('StuckTerminating', pod) && pod.metadata.deletionGracePeriodSeconds === 0;
  const remaining = filterPods(view).filter(({ action, pod }) => action === 'evict' && !abandoned(pod));
  const tracked = new Map(view.pods.map((pod) => [pod.uid, pod]));
  const going = new Set([...sent.removed, ...view.present.filter(isTerminating).map(({ metadata }) => metadata.uid)]);
  const present = new Set(view.present.map(({ metadata }) => metadata.uid));
  const left = view.pods.filter(({ uid }) => going.has(uid) || !present.has(uid));
  const dnsPods = view.dnsPods.filter(
    ({ spec, metadata }) => spec?.nodeName !== view.node.metadata.name || present.has(metadata.uid),
  );
  const spent = new Map(sent.spent);

  const terminating = (pod: KubePod): void => {
    if (!isTerminating(pod)) return;
    if (passed(stuckAt(pod, view.node))) {
      if (clears(pod, [stuckBlocker(pod, view.node)])) round.removals.push({ pod, how: 'force' });
    } else if (passed(slowAt(pod))) round.blockers.push(slowBlocker(pod));
  };

  const obstacles = ({ pod, blockers, deadlineMs }: PodVerdict): Blocker[] => {
    const overdue = deadlineMs !== undefined && passed(cordonedAt + deadlineMs);
    const returned = !isFinished(pod) && hasReturned(pod, tracked.get(pod.metadata.uid), left);
    const dnsOutlook = dnsPods.length > 1 ? 'replacement-coming' : 'alone';
    return [
      ...blockers.filter(({ type }) => type !== 'DoNotEvict' || !overdue),
      ...(returned ? [returnsBlocker(pod, true)] : []),
      ...(isLastDns(pod, dnsPods, going) ? [lastDnsBlocker(pod, dnsOutlook)] : []),
    ];
  };

  const remove = (pod: KubePod): void => {
    const budgets = budgetsOf(pod, view.budgets);
    const [budget] = budgets;
    const used = budget ? (spent.get(budgetVersion(budget)) ?? 0) : 0;
    if (!budget || (budgets.length === 1 && allowedBy(budget) > used)) {
      if (budget) spent.set(budgetVersion(budget), used + 1);
      round.removals.push({ pod, how: 'evict', budget });
    } else if (
      clears(pod, [budgets.length > 1 ? multipleBudgetsBlocker(pod, budgets) : budgetBlocker(pod, budget, view)])
    ) {
      round.removals.push({ pod, how: 'delete' });
    } else {
      if (budgets.length === 1 && neverOpens(budget)) round.removals.push({ pod, how: 'ask', budget });
      return;
    }
    going.add(pod.metadata.uid);
  };

  for (const verdict of remaining) {
    const { pod, rank } = verdict;
    // The pod and its labels are gone by the time that its volume is waited for.
    if (claimsOf(pod).length > 0)
      round.waivers.push(...applyWaivers(pod, [podBlocker('VolumeAttached', pod, '', '')], view).granted);
    if (!tracked.has(pod.metadata.uid)) round.arrivals.push({ ...trackedPodOf(verdict), late: true });
    else if (going.has(pod.metadata.uid)) terminating(pod);
    else if (clears(pod, obstacles(verdict)) && rank === remaining[0]?.rank) remove(pod);
  }
  return { ...round, done: remaining.length === 0 };
}
