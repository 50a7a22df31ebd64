// Sending requests to the budget's workflow. This takes an activity, since a workflow cannot signal-with-start.
import { Context } from '@temporalio/activity';
import { budgetWorkflowId, type SlotRequest } from '../../core/budget/state.js';
import { workflowTaskTimeout } from '../../core/contract/temporal.js';
import { isOpen } from '../clients/temporal/workflows.js';
import type { ActivityContext } from '../runtime/context.js';

const BUDGET_CHECK_MS = 10_000;

/** Sends a request for slots to the budget's workflow, and starts that workflow if it is not running. */
export async function askBudget(
  { runs, cluster }: ActivityContext,
  { ask: request }: { ask: SlotRequest },
): Promise<void> {
  const { taskQueue } = Context.current().info;
  await runs.client.workflow.signalWithStart('keepBudget', {
    workflowId: budgetWorkflowId(taskQueue),
    taskQueue,
    args: [{ cluster }],
    workflowTaskTimeout,
    signal: 'askForSlots',
    signalArgs: [request],
  });
}

/**
 * Keeps a request for slots alive until the activity is cancelled. It sends the request, and sends it again whenever
 * the budget's workflow has been terminated and so has lost its queue.
 */
export async function standInQueue(context: ActivityContext, input: { ask: SlotRequest }): Promise<never> {
  const activity = Context.current();
  const budget = context.runs.client.workflow.getHandle(budgetWorkflowId(activity.info.taskQueue));
  for (;;) {
    await askBudget(context, input);
    const firstRunId = (await budget.describe()).raw.workflowExecutionInfo?.firstRunId ?? undefined;
    do await activity.sleep(BUDGET_CHECK_MS);
    while (await isOpen(budget, firstRunId));
  }
}
