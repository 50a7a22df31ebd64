// How workflows call activities.
import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  isCancellation,
  proxyActivities,
  type RetryPolicy,
  sleep,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import type { Blocker } from '../../core/base/blockers.js';
import { failureOf, failureOrRethrow } from './failure.js';
import type { Status } from './status.js';

export interface CallOptions {
  /** The activity's title in the Temporal UI. The UI renders it, so it holds no text of users' but a node's name. */
  summary: string;
  /** The activity may last for any time. */
  long?: boolean;
  /** The activity heartbeats rarely, since nothing urgent waits for it if its worker dies. */
  idle?: boolean;
}

const FIRST_TRIES: RetryPolicy = { initialInterval: '100ms', maximumAttempts: 3 };
const ENDLESS_TRIES: RetryPolicy = { initialInterval: '250ms', maximumInterval: '5s' };

function activitiesWith({ summary, long, idle }: CallOptions, retry: RetryPolicy): Activities {
  return proxyActivities<Activities>({
    summary,
    retry,
    startToCloseTimeout: long ? '3650 days' : '5 minutes',
    heartbeatTimeout: idle ? '20s' : '3s',
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
}

/** The run ID that the workflow was started with. A reset gives it another, which is how activities notice one. */
export const originalRun = (): { runId: string } => ({ runId: workflowInfo().originalExecutionRunId });

/**
 * Calls an activity until it succeeds or fails for good. A workflow cannot see its activities' retries, so after the
 * first few this shows the cause as the blocker `Unavailable`, and calls `invoke` again with `retrying` set.
 */
export async function callActivity<T>(
  status: Status,
  options: CallOptions,
  invoke: (activities: Activities, retrying: boolean) => Promise<T>,
): Promise<T> {
  status.publish();
  try {
    return await invoke(activitiesWith(options, FIRST_TRIES), false);
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    if (error.cause instanceof ApplicationFailure && error.cause.nonRetryable) throw error;
    const cause = error.cause instanceof TimeoutFailure ? undefined : failureOf(error);
    const message = cause?.message ?? 'the workers that took it up stopped answering';
    const fix = 'The run keeps trying, and goes on by itself once this is cured.';
    status.setBlockers(options, [{ type: 'Unavailable', object: options.summary, message, fix, needsDecision: false }]);
  }
  try {
    return await invoke(activitiesWith(options, ENDLESS_TRIES), true);
  } finally {
    status.setBlockers(options, []);
  }
}

/**
 * For a workflow that must outlive a refusal, such as a missing permission: shows the failed call as a blocker, and
 * pauses. The blocker stays until the caller clears it, with `options` as its source.
 */
export async function pauseAfterRefusal(
  status: Status,
  options: CallOptions,
  error: unknown,
  { object, fix }: Pick<Blocker, 'object' | 'fix'>,
): Promise<Blocker> {
  const blocker = { ...failureOrRethrow(error), object, fix, needsDecision: false };
  status.setBlockers(options, [blocker]);
  await sleep('5s', { summary: 'Pause after a refusal' });
  return blocker;
}
