import { WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import type { Cause } from '../../core/rollout/fleet.js';
import { causeOfFailure } from '../../core/rollout/outcome.js';
import type { ActivityContext } from '../runtime/context.js';

/** How a run ends: null where it succeeds. A rollout that has continued as new no longer hears from its children. */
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

export async function workHadBegun(
  { runs }: ActivityContext,
  { workflowId }: { workflowId: string },
): Promise<boolean> {
  const run = await runs.describe({ temporal: await runs.deployment(), workflowId, runId: '' });
  return run?.checkpoint?.workBegun ?? false;
}
