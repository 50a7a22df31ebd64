// Reaching the circuit breaker of a task queue.
import type { Client, WorkflowHandle } from '@temporalio/client';
import { BREAKER, breakerId, type BreakerStatus } from '../../core/triggers/breaker.js';
import { describeIfRunning, ensureRunning } from '../clients/temporal/workflows.js';

/** Needs no worker. A breaker that is not running is closed. */
export async function readBreaker(client: Client, taskQueue: string): Promise<BreakerStatus> {
  const running = await describeIfRunning(client.workflow.getHandle(breakerId(taskQueue)));
  return { ...(running?.memo?.[BREAKER.memo] as BreakerStatus | undefined) };
}

export const ensureBreaker = (client: Client, taskQueue: string): Promise<WorkflowHandle> =>
  ensureRunning(client, BREAKER.workflow, { workflowId: breakerId(taskQueue), taskQueue });
