import { continueAsNew } from '@temporalio/workflow';
import type { BudgetState } from '../core/budget/state.js';
import { BudgetServer } from './budget/server.js';
import { historyIsFull } from './runtime/workflow.js';

const MAX_HISTORY_EVENTS = 500;

/** Grants every slot of the cluster's budget. There is one for each task queue, from the first request until idle. */
export async function keepBudget(
  { cluster }: { cluster?: string } = {},
  state: BudgetState = { askers: [], queue: [], returned: [] },
): Promise<void> {
  const server = new BudgetServer(cluster, state);
  while (!historyIsFull(MAX_HISTORY_EVENTS)) {
    server.forgetIdleRequesters();
    if (state.queue.length > 0) await server.decideAndRespond();
    else if (!(await server.waitForRequest()) && state.queue.length === 0) return;
  }
  return continueAsNew<typeof keepBudget>({ cluster }, state);
}
