import type { ReconcilerStatus } from '../../client/isolation.js';
import { blockerLines } from '../../core/base/blocker-text.js';
import type { Blocker } from '../../core/base/blockers.js';
import { oneLine } from '../../core/base/escape.js';
import { describeIsolation, type IsolationStatus, type IsolationSummary } from '../../core/isolation/status.js';
import { haulout, type Hints } from './hints.js';
import { joinLines } from './table.js';

interface IsolationOverview extends IsolationSummary {
  blockers: Blocker[];
  reconcilers: ReconcilerStatus[];
  /** Why the reconcilers are not known. */
  temporalProblem?: string;
}

const listed = (blockers: Blocker[]): string[] => blockerLines(blockers, { quote: oneLine, cap: Infinity });

export const summaryText = (status: IsolationStatus & IsolationSummary): string =>
  joinLines(describeIsolation(status, oneLine), listed(status.blockers));

function noReconcilerText({ state, podCidrs, policies }: IsolationSummary, hints: Hints): string {
  const start = (...args: string[]): string => ` Start one with: ${haulout(hints, 'isolation', ...args)}`;
  if (state === 'enabled') {
    return `No reconciler runs, so new namespaces get no policy.${start('enable', '--pod-cidrs', podCidrs.join())}`;
  }
  return `No reconciler runs.${state === 'disabled' && policies > 0 ? start('disable') : ''}`;
}

export function overviewText(overview: IsolationOverview, hints: Hints): string {
  const { reconcilers, temporalProblem } = overview;
  const notYetShown = ({ type, message }: Blocker): boolean =>
    !overview.blockers.some((shown) => shown.type === type && shown.message === message);
  return joinLines(
    summaryText(overview),
    reconcilers.flatMap(({ workflowId, blockers, problem }) => [
      `The reconciler ${oneLine(workflowId)} is running.${problem ? ` ${problem}` : ''}`,
      ...listed(blockers.filter(notYetShown)),
    ]),
    reconcilers.length > 1 && 'One is enough. The others do no harm, and can be cancelled in Temporal.',
    reconcilers.length === 0 && (temporalProblem ?? noReconcilerText(overview, hints)),
  );
}
