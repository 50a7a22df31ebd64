// How a run reaches the keeper of the budget. A workflow cannot start another that may be running already.
import { Context } from '@temporalio/activity';
import { budgetWorkflowId, type SlotRequest } from '../../core/budget/state.js';
import { workflowTaskTimeout } from '../../core/contract/temporal.js';
import { chainHasClosed } from '../clients/temporal/workflows.js';
import type { ActivityContext } from '../runtime/context.js';

const KEEPER_CHECK_MS = 10_000;

export async function askBudget({ runs, cluster }: ActivityContext, { ask }: { ask: SlotRequest }): Promise<void> {
  const { taskQueue } = Context.current().info;
  await runs.client.workflow.signalWithStart('keepBudget', {
    workflowId: budgetWorkflowId(taskQueue),
    taskQueue,
    args: [{ cluster }],
    workflowTaskTimeout,
    signal: 'askForSlots',
    signalArgs: [ask],
  });
}

/** Asks, and asks again whenever the keeper has been ended from outside. */
export async function standInQueue(context: ActivityContext, input: { ask: SlotRequest }): Promise<never> {
  const activity = Context.current();
  const keeper = context.runs.client.workflow.getHandle(budgetWorkflowId(activity.info.taskQueue));
  for (;;) {
    await askBudget(context, input);
    const first = (await keeper.describe()).raw.workflowExecutionInfo?.firstRunId ?? undefined;
    do await activity.sleep(KEEPER_CHECK_MS);
    while (!(await chainHasClosed(context.runs, keeper.workflowId, first)));
  }
}
