// The Eviction API's rules for disruption budgets, so that a drain can explain a refusal without asking for one.
import type { V1PodDisruptionBudget } from '@kubernetes/client-node';
import type { Blocker } from '../base/blockers.js';
import { isFinished, isReady, type KubePod, nameOf, type Stored } from '../base/kubernetes/objects.js';
import { selects } from '../base/kubernetes/selector.js';
import { isTerminating, podBlocker } from './filters.js';

export type DisruptionBudget = Stored<V1PodDisruptionBudget>;

const WAIVE = 'Allowing it deletes the pod, with its grace period.';

/** The budgets that an eviction of this pod has to get past. */
export function budgetsOf(pod: KubePod, budgets: DisruptionBudget[]): DisruptionBudget[] {
  if (isFinished(pod) || isTerminating(pod) || pod.status?.phase === 'Pending') return [];
  const covering = budgets.filter(
    ({ metadata, spec }) =>
      metadata.namespace === pod.metadata.namespace && selects(spec?.selector, pod.metadata.labels),
  );
  const [only] = covering;
  if (!only || covering.length > 1 || isReady(pod)) return covering;
  const { currentHealthy = 0, desiredHealthy = 0 } = only.status ?? {};
  const healthy = desiredHealthy > 0 && currentHealthy >= desiredHealthy;
  return only.spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' || healthy ? [] : covering;
}

export const budgetVersion = ({ metadata }: DisruptionBudget): string => `${metadata.uid}@${metadata.resourceVersion}`;

const isCurrent = ({ metadata, status }: DisruptionBudget): boolean =>
  (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);

export const allowedBy = (budget: DisruptionBudget): number =>
  isCurrent(budget) ? (budget.status?.disruptionsAllowed ?? 0) : 0;

/** Even with every pod healthy, it would allow no disruption. */
export function neverOpens(budget: DisruptionBudget): boolean {
  const { expectedPods = 0, desiredHealthy = 0 } = budget.status ?? {};
  return isCurrent(budget) && allowedBy(budget) === 0 && desiredHealthy >= expectedPods;
}

function numbersOf(budget: DisruptionBudget): string {
  if (!isCurrent(budget)) return 'its controller has not counted its pods yet';
  const { currentHealthy = 0, desiredHealthy = 0, expectedPods = 0, conditions } = budget.status ?? {};
  const broken = conditions?.find(({ reason }) => reason === 'SyncFailed');
  const { minAvailable, maxUnavailable = 0 } = budget.spec ?? {};
  const rule = minAvailable === undefined ? `maxUnavailable: ${maxUnavailable}` : `minAvailable: ${minAvailable}`;
  return `${rule}; ${broken?.message ?? `${currentHealthy} of ${expectedPods} healthy, ${desiredHealthy} needed`}`;
}

export function multipleBudgetsBlocker(pod: KubePod, budgets: DisruptionBudget[]): Blocker {
  const names = budgets.map(nameOf).sort().join(' and ');
  const message = `the budgets ${names} all select it, and Kubernetes evicts no pod that has more than one`;
  return podBlocker('MultipleBudgets', pod, message, `Narrow or delete all but one. ${WAIVE}`);
}

/** `surge` is what surging does, or cannot do, for this pod. */
export function closedBudgetBlocker(
  pod: KubePod,
  budget: DisruptionBudget,
  surge?: { note: string; helps: boolean },
): Blocker {
  const closed = `the budget ${nameOf(budget)} allows no disruption now (${numbersOf(budget)})`;
  if (!isReady(pod)) {
    const message = `it is unready, and ${closed}; with unhealthyPodEvictionPolicy: AlwaysAllow it could go`;
    return podBlocker('DisruptionBudget', pod, message, `Repair the pod, or set that policy on the budget. ${WAIVE}`);
  }
  if (!neverOpens(budget) || surge?.helps) {
    const message = surge?.helps ? `${closed}; ${surge.note}` : closed;
    return podBlocker('DisruptionBudget', pod, message, `It clears once more pods are Ready. ${WAIVE}`, false);
  }
  const message = `${closed}, and never will with this many replicas${surge ? `; ${surge.note}` : ''}`;
  const fix = `Add a replica${surge ? ' or' : ', set drain.surge, or'} loosen the budget. ${WAIVE}`;
  return podBlocker('DisruptionBudget', pod, message, fix);
}
