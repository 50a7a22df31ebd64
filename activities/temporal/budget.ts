// How a run reaches the keeper of the budget. A workflow cannot start another that may be running already.
import { Context } from '@temporalio/activity';
import { type Ask, keeperId } from '../../core/budget/ledger.js';
import { workflowTaskTimeout } from '../../core/run/task-timeout.js';
import type { ActivityContext } from '../context.js';
import { chainHasClosed } from './chain.js';

const KEEPER_CHECK_MS = 10_000;

export async function askBudget({ runs, cluster }: ActivityContext, { ask }: { ask: Ask }): Promise<void> {
  const { taskQueue } = Context.current().info;
  await runs.client.workflow.signalWithStart('keepBudget', {
    ...{ workflowId: keeperId(taskQueue), taskQueue, args: [{ cluster }], workflowTaskTimeout },
    ...{ signal: 'askForSlots', signalArgs: [ask] },
  });
}

/** Asks, and asks again whenever the keeper has been ended from outside. */
export async function standInQueue(context: ActivityContext, input: { ask: Ask }): Promise<never> {
  const activity = Context.current();
  const keeper = context.runs.client.workflow.getHandle(keeperId(activity.info.taskQueue));
  for (;;) {
    await askBudget(context, input);
    const first = (await keeper.describe()).raw.workflowExecutionInfo?.firstRunId ?? undefined;
    do await activity.sleep(KEEPER_CHECK_MS);
    while (!(await chainHasClosed(context.runs, keeper.workflowId, first)));
  }
}
