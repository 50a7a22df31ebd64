// Reaching the circuit breaker of a task queue.
import { type Client, type WorkflowHandle, WorkflowNotFoundError } from '@temporalio/client';
import { BREAKER, breakerId, type BreakerStatus } from '../../core/triggers/breaker.js';

/** Needs no worker. A breaker that is not running is closed. */
export async function readBreaker(client: Client, taskQueue: string): Promise<BreakerStatus> {
  try {
    const { status, memo } = await client.workflow.getHandle(breakerId(taskQueue)).describe();
    const running = ['RUNNING', 'CONTINUED_AS_NEW'].includes(status.name);
    return running ? { ...(memo?.[BREAKER.memo] as BreakerStatus | undefined) } : {};
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return {};
    throw error;
  }
}

export async function ensureBreaker(client: Client, taskQueue: string): Promise<WorkflowHandle> {
  await client.workflow.start(BREAKER.workflow, {
    ...{ workflowId: breakerId(taskQueue), workflowIdConflictPolicy: 'USE_EXISTING' },
    ...{ taskQueue, workflowTaskTimeout: '4s' },
  });
  // The handle that a start gives takes the run it found for the first of its chain, and fails after a continue-as-new.
  return client.workflow.getHandle(breakerId(taskQueue));
}
