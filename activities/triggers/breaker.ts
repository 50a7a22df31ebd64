// Reading and starting the workflow of a task queue's circuit breaker.
import type { Client, WorkflowHandle } from '@temporalio/client';
import { BREAKER, breakerId, type BreakerStatus } from '../../core/triggers/breaker.js';
import { describeWorkflow, ensureRunning } from '../clients/temporal/workflows.js';

/** Reads the breaker's status from its memo, which needs no worker. A breaker that is not running is closed. */
export async function readBreaker(client: Client, taskQueue: string): Promise<BreakerStatus> {
  const description = await describeWorkflow(client.workflow.getHandle(breakerId(taskQueue)));
  if (!description?.open) return {};
  return { ...(description.memo?.[BREAKER.memo] as BreakerStatus | undefined) };
}

export const ensureBreaker = (client: Client, taskQueue: string): Promise<WorkflowHandle> =>
  ensureRunning(client, BREAKER.workflow, { workflowId: breakerId(taskQueue), taskQueue });
