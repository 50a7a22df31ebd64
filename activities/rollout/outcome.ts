import { WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import type { Cause } from '../../core/rollout/fleet.js';
import { causeOfFailure } from '../../core/rollout/outcome.js';
import type { ActivityContext } from '../runtime/context.js';

/**
 * Waits for a node's run to end, and returns why it failed, or null if it succeeded. A rollout needs this after it has
 * continued as new, when it can no longer await its children.
 */
export async function awaitOutcome(
  { runs: { client }, api }: ActivityContext,
  { workflowId }: { workflowId: string },
): Promise<Cause | null> {
  try {
    await client.withAbortSignal(api.signal, () => client.workflow.getHandle(workflowId).result());
    return null;
  } catch (error) {
    if (error instanceof WorkflowFailedError) return causeOfFailure(error.cause);
    if (error instanceof WorkflowNotFoundError) return { type: 'NoRun', message: 'Temporal no longer has its run.' };
    throw error;
  }
}

/** Whether a node's run got as far as its work steps, according to its checkpoint. */
export async function workHadBegun(
  { runs }: ActivityContext,
  { workflowId }: { workflowId: string },
): Promise<boolean> {
  const run = await runs.describe({ temporal: await runs.deployment(), workflowId, runId: '' });
  return run?.checkpoint?.workBegun ?? false;
}
