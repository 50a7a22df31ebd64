// Starting workflows, and asking Temporal whether one is still open.
import {
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowHandle,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { workflowTaskTimeout } from '../../../core/contract/temporal.js';

/** The states in which a workflow has not ended. One that has just continued as new goes on in its next run. */
const OPEN_STATES = ['RUNNING', 'PAUSED', 'CONTINUED_AS_NEW'];

/** Describes a workflow, and says whether it is open. Returns undefined if Temporal does not know it. */
export async function describeWorkflow(
  handle: WorkflowHandle,
): Promise<(WorkflowExecutionDescription & { open: boolean }) | undefined> {
  try {
    const description = await handle.describe();
    return { ...description, open: OPEN_STATES.includes(description.status.name) };
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

/** Whether a workflow is open. With `firstRunId`, a later workflow that reuses its ID does not count. */
export async function isOpen(handle: WorkflowHandle, firstRunId?: string): Promise<boolean> {
  const description = await describeWorkflow(handle);
  const first = description?.raw.workflowExecutionInfo?.firstRunId;
  if (firstRunId && first && first !== firstRunId) return false;
  return description?.open ?? false;
}

/** Starts a workflow unless one with this ID is running already, and returns a handle to it. */
export async function ensureRunning(
  client: Client,
  workflow: string,
  options: { workflowId: string; taskQueue: string; args?: unknown[] },
): Promise<WorkflowHandle> {
  await client.workflow.start(workflow, { ...options, workflowIdConflictPolicy: 'USE_EXISTING', workflowTaskTimeout });
  // The handle that `start` returns is tied to the run that it found, and fails after a continue-as-new.
  return client.workflow.getHandle(options.workflowId);
}
