// The frame of the triggers' own workflows, which have no node to lock and no record to keep.
import { isCancellation, setCurrentDetails, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import { blockerSummary } from '../../core/base/blocker-text.js';
import { codeSpan } from '../../core/base/escape.js';
import { call, type Display } from '../run/call.js';
import { asTemporalFailure, failureOf } from '../run/failure.js';

const display: Display = {
  publish: () => undefined,
  show: (_source, blockers) => setCurrentDetails(blockers.length > 0 ? codeSpan(blockerSummary(blockers)) : ''),
};

/** Calls an activity. `run` is what lets it notice a reset. */
export function ask<T>(
  summary: string,
  invoke: (activities: Activities, run: { runId: string }) => Promise<T>,
): Promise<T> {
  return call(display, { summary }, (activities) =>
    invoke(activities, { runId: workflowInfo().originalExecutionRunId }),
  );
}

/** Ends the workflow readably where `main` is refused. */
export async function readably<T>(main: () => Promise<T>): Promise<T> {
  try {
    return await main();
  } catch (error) {
    const failure = isCancellation(error) ? undefined : failureOf(error);
    throw failure ? asTemporalFailure(failure) : error;
  }
}
