import type { RunRef } from '../../core/gate/lock.js';
import type { ActivityContext } from '../runtime/context.js';

/** Asks Temporal to cancel a run. It does not wait for the run to end. */
export async function cancelRun({ runs }: ActivityContext, { run }: { run: RunRef }): Promise<void> {
  await runs.client.workflow.getHandle(run.workflowId, run.runId).cancel();
}
