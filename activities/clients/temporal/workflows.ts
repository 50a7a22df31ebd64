// Workflows that may continue as new.
import {
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowHandle,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { workflowTaskTimeout } from '../../../core/contract/temporal.js';
import type { Runs } from './runs.js';

/** With `firstRunId`, a later one under the same ID is not taken for it. */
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

export async function describeIfRunning(handle: WorkflowHandle): Promise<WorkflowExecutionDescription | undefined> {
  try {
    const description = await handle.describe();
    return ['RUNNING', 'CONTINUED_AS_NEW'].includes(description.status.name) ? description : undefined;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

export async function ensureRunning(
  client: Client,
  workflow: string,
  options: { workflowId: string; taskQueue: string; args?: unknown[] },
): Promise<WorkflowHandle> {
  await client.workflow.start(workflow, { ...options, workflowIdConflictPolicy: 'USE_EXISTING', workflowTaskTimeout });
  // The handle that a start gives takes the run it found for the first of its chain, and fails after a continue-as-new.
  return client.workflow.getHandle(options.workflowId);
}
