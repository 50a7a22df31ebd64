// Decides one round of a drain that is under way: which pods to remove now, and what holds up the others.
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
import { applyWaivers, claimsOf, type TrackedPod, trackedPodOf } from './state.js';
import { slowAt, slowBlocker, stuckAt, stuckBlocker } from './stuck.js';

/** What this activity has done that its informers may not show yet. */
export interface SentEvictions {
  /** UIDs of the pods whose removal was accepted. */
  removed: ReadonlySet<string>;
  /** Evictions accepted against a budget, by its UID and resource version. */
  spent: ReadonlyMap<string, number>;
}

/** A request to send for one pod. */
export interface Removal {
  pod: KubePod;
  /**
   * `delete` and `force` need a waiver. `ask` is an eviction that the budget will refuse: operators such as
   * KubeVirt keep a budget closed on purpose, and move the pod themselves when they see the request.
   */
  how: 'evict' | 'ask' | 'delete' | 'force';
  budget?: DisruptionBudget;
}

interface EvictionRound {
  /** Nothing is left to wait for. */
  done: boolean;
  removals: Removal[];
  blockers: Blocker[];
  /** Pods that have arrived since the plan. The workflow records them before a later round acts on them. */
  arrivals: TrackedPod[];
  /** New waivers from the drain's rules. These too are recorded first. */
  waivers: Waiver[];
  /** When to decide again even if nothing changes, in epoch milliseconds. */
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

/** The round for a node that someone has uncordoned in the middle of its drain. It removes nothing. */
export function uncordonedRound({ node }: DrainSnapshot): EvictionRound {
  const message = 'someone has uncordoned it, so the drain evicts no more';
  const fix = 'Cordon it again, or cancel the run.';
  return {
    ...emptyRound(),
    blockers: [{ type: 'Uncordoned', object: node.metadata.name, message, fix, needsDecision: true }],
  };
}

/** Decides a round. Only pods of the lowest remaining rank are removed, and only as many as their budgets allow. */
export function decideRound(snapshot: DrainSnapshot, cordonedAt: number, sent: SentEvictions): EvictionRound {
  const round = emptyRound();
  /** Adds the pod's blockers and new waivers to the round. True if there are neither, so that the pod may go. */
  const mayProceed = (pod: KubePod, blockers: Blocker[]): boolean => {
    const { standing, granted } = applyWaivers(pod, blockers, snapshot);
    round.blockers.push(...standing);
    round.waivers.push(...granted);
    return standing.length + granted.length === 0;
  };
  /** Whether a time has come. If not, the round asks to be decided again then. */
  const isPast = (time: number): boolean => {
    if (time > snapshot.now) round.wakeAt = Math.min(round.wakeAt, time);
    return time <= snapshot.now;
  };

  // A finalizer can keep a pod for ever, even after it was force-deleted.
  const isAbandoned = (pod: KubePod): boolean =>
    isWaived(snapshot.waivers, { type: 'StuckTerminating', uid: pod.metadata.uid }) &&
    pod.metadata.deletionGracePeriodSeconds === 0;
  const remaining = filterPods(snapshot).filter(({ action, pod }) => action === 'evict' && !isAbandoned(pod));
  const tracked = new Map(snapshot.pods.map((pod) => [pod.uid, pod]));
  const going = new Set([
    ...sent.removed,
    ...snapshot.present.filter(isTerminating).map(({ metadata }) => metadata.uid),
  ]);
  const present = new Set(snapshot.present.map(({ metadata }) => metadata.uid));
  const left = snapshot.pods.filter(({ uid }) => going.has(uid) || !present.has(uid));
  const dnsPods = snapshot.dnsPods.filter(
    ({ spec, metadata }) => spec?.nodeName !== snapshot.node.metadata.name || present.has(metadata.uid),
  );
  const spent = new Map(sent.spent);

  const followTerminating = (pod: KubePod): void => {
    if (!isTerminating(pod)) return;
    if (isPast(stuckAt(pod, snapshot.node))) {
      if (mayProceed(pod, [stuckBlocker(pod, snapshot.node)])) round.removals.push({ pod, how: 'force' });
    } else if (isPast(slowAt(pod))) round.blockers.push(slowBlocker(pod));
  };

  const blockersOf = ({ pod, blockers, deadlineMs }: PodVerdict): Blocker[] => {
    const overdue = deadlineMs !== undefined && isPast(cordonedAt + deadlineMs);
    const returned = !isFinished(pod) && hasReturned(pod, tracked.get(pod.metadata.uid), left);
    const dnsOutlook = dnsPods.length > 1 ? 'replacement-coming' : 'alone';
    return [
      ...blockers.filter(({ type }) => type !== 'DoNotEvict' || !overdue),
      ...(returned ? [returnsBlocker(pod, true)] : []),
      ...(isLastDns(pod, dnsPods, going) ? [lastDnsBlocker(pod, dnsOutlook)] : []),
    ];
  };

  /** Evicts the pod if its budget allows that, and deletes it if the budget is waived. */
  const remove = (pod: KubePod): void => {
    const budgets = budgetsOf(pod, snapshot.budgets);
    const [budget] = budgets;
    const used = budget ? (spent.get(budgetVersion(budget)) ?? 0) : 0;
    if (!budget || (budgets.length === 1 && allowedBy(budget) > used)) {
      if (budget) spent.set(budgetVersion(budget), used + 1);
      round.removals.push({ pod, how: 'evict', budget });
      going.add(pod.metadata.uid);
      return;
    }
    const blocker = budgets.length > 1 ? multipleBudgetsBlocker(pod, budgets) : budgetBlocker(pod, budget, snapshot);
    if (mayProceed(pod, [blocker])) {
      round.removals.push({ pod, how: 'delete' });
      going.add(pod.metadata.uid);
    } else if (budgets.length === 1 && neverOpens(budget)) {
      round.removals.push({ pod, how: 'ask', budget });
    }
  };

  for (const verdict of remaining) {
    const { pod, rank } = verdict;
    // A rule's waiver for a volume is recorded now, since the pod and its labels are gone before the wait for it.
    if (claimsOf(pod).length > 0) {
      const { granted } = applyWaivers(pod, [podBlocker('VolumeAttached', pod, '', '')], snapshot);
      round.waivers.push(...granted);
    }
    if (!tracked.has(pod.metadata.uid)) round.arrivals.push({ ...trackedPodOf(verdict), late: true });
    else if (going.has(pod.metadata.uid)) followTerminating(pod);
    else if (mayProceed(pod, blockersOf(verdict)) && rank === remaining[0]?.rank) remove(pod);
  }
  return { ...round, done: remaining.length === 0 };
}
