import { blockerLines } from '../../core/base/blocker-text.js';
import type { Blocker } from '../../core/base/blockers.js';
import { oneLine } from '../../core/base/escape.js';
import { describeIsolation, type IsolationStatus, type IsolationSummary } from '../../core/isolation/status.js';
import { haulout, type Hints } from './hints.js';

export interface IsolationOverview extends IsolationSummary {
  blockers: Blocker[];
  reconcilers: { workflowId: string; blockers: Blocker[]; problem?: string }[];
  /** Why the reconcilers are not known. */
  temporalProblem?: string;
}

const listed = (blockers: Blocker[]): string[] =>
  blockerLines(blockers, { quote: oneLine, allow: () => '', cap: Infinity });

export const summaryText = (status: IsolationStatus & IsolationSummary): string =>
  [describeIsolation(status, oneLine), ...listed(status.blockers)].join('\n');

function noReconciler({ state, podCidrs, policies }: IsolationSummary, hints: Hints): string {
  const start = (...args: string[]): string => ` Start one with: ${haulout(hints, 'isolation', ...args)}`;
  if (state === 'enabled') {
    return `No reconciler runs, so new namespaces get no policy.${start('enable', '--pod-cidrs', podCidrs.join())}`;
  }
  return `No reconciler runs.${state === 'disabled' && policies > 0 ? start('disable') : ''}`;
}

export function overviewText(overview: IsolationOverview, hints: Hints): string {
  const { reconcilers, temporalProblem } = overview;
  const unsaid = ({ type, message }: Blocker): boolean =>
    !overview.blockers.some((said) => said.type === type && said.message === message);
  return [
    summaryText(overview),
    ...reconcilers.flatMap(({ workflowId, blockers, problem }) => [
      `The reconciler ${oneLine(workflowId)} is running.${problem ? ` ${problem}` : ''}`,
      ...listed(blockers.filter(unsaid)),
    ]),
    ...(reconcilers.length > 1 ? ['One is enough. The others do no harm, and can be cancelled in Temporal.'] : []),
    ...(reconcilers.length === 0 ? [temporalProblem ?? noReconciler(overview, hints)] : []),
  ].join('\n');
}
