// How workflows call activities.
import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  isCancellation,
  proxyActivities,
  type RetryPolicy,
  TimeoutFailure,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import type { Board } from './board.js';
import { failureOf } from './failure.js';

export interface CallOptions {
  /** Shown on the run's page. The UI renders it, so it holds no text of users' but a node's name. */
  summary: string;
  /** It may last for any time. */
  long?: boolean;
  /** Nothing waits on it, so a dead worker may go unnoticed for longer, at fewer heartbeats. */
  idle?: boolean;
}

/** Where a call shows why it stands still. */
export type Display = Pick<Board, 'publish' | 'show'>;

const QUIET_TRIES: RetryPolicy = { initialInterval: '100ms', maximumAttempts: 3 };
const ENDLESS_TRIES: RetryPolicy = { initialInterval: '250ms', maximumInterval: '5s' };

function proxy({ summary, long, idle }: CallOptions, retry: RetryPolicy): Activities {
  return proxyActivities<Activities>({
    summary,
    retry,
    startToCloseTimeout: long ? '3650 days' : '5 minutes',
    heartbeatTimeout: idle ? '20s' : '3s',
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
}

/**
 * Tries an activity until it succeeds or is refused. A workflow cannot see its activities' retries, so after the
 * first few it shows the cause as a blocker, and then tries without end. `troubled` tells that it does.
 */
export async function call<T>(
  board: Display,
  options: CallOptions,
  invoke: (activities: Activities, troubled: boolean) => Promise<T>,
): Promise<T> {
  board.publish();
  try {
    return await invoke(proxy(options, QUIET_TRIES), false);
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    if (error.cause instanceof ApplicationFailure && error.cause.nonRetryable) throw error;
    const cause = error.cause instanceof TimeoutFailure ? undefined : failureOf(error);
    const message = cause?.message ?? 'the workers that took it up stopped answering';
    const fix = 'The run keeps trying, and goes on by itself once this is cured.';
    board.show(options, [{ type: 'Unavailable', object: options.summary, message, fix, needsDecision: false }]);
  }
  try {
    return await invoke(proxy(options, ENDLESS_TRIES), true);
  } finally {
    board.show(options, []);
  }
}
