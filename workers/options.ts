// The options for any worker that runs Haulout's workflows: Haulout's own, or a user's.
import type { WorkerOptions } from '@temporalio/worker';
import { packagePath } from '../activities/clients/files/package.js';

/** Haulout's workflows, bundled ahead. It loads only in the version of `@temporalio/worker` that Haulout depends on. */
export const workflowBundle = { codePath: packagePath('dist', 'workflow-bundle.js') };

export const WORKER_TUNING = {
  // With the heartbeat timeout, this is what lets another worker take over within seconds.
  stickyQueueScheduleToStartTimeout: '1s',
  maxHeartbeatThrottleInterval: '1s',
  // A waiting run keeps an activity open, which costs a watch and no CPU.
  maxConcurrentActivityTaskExecutions: 2000,
  maxCachedWorkflows: 300,
  // Node.js aborts the whole process when this cuts workflow code short, and the SDK's five seconds are reached by a
  // worker that is throttled or paused. The SDK reads the option, but does not declare it.
  isolateExecutionTimeout: '2m',
} satisfies Partial<WorkerOptions> & { isolateExecutionTimeout: string };
