import { WorkflowNotFoundError } from '@temporalio/client';
import type { Runs } from './runs.js';

/** For a workflow that may continue as new. With `firstRunId`, a later one under the same ID is not taken for it. */
export async function chainHasClosed({ client }: Runs, workflowId: string, firstRunId?: string): Promise<boolean> {
  try {
    const { status, raw } = await client.workflow.getHandle(workflowId).describe();
    const first = raw.workflowExecutionInfo?.firstRunId;
    if (firstRunId && first && first !== firstRunId) return true;
    return !['RUNNING', 'PAUSED', 'CONTINUED_AS_NEW'].includes(status.name);
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return true;
    throw error;
  }
}
