import type { Client } from '@temporalio/client';
import * as z from 'zod';
import { BLOCKERS_MEMO_KEY, MEMO_KEY } from '../../core/contract/checkpoint.js';
import type { OpenRun } from '../../core/monitor/figures.js';
import { SEND_NOTICE } from '../../core/notify/dispatch.js';

const PAGE_SIZE = 1000;

const memoSchema = z.object({
  [MEMO_KEY]: z.object({ node: z.string(), phase: z.string() }),
  [BLOCKERS_MEMO_KEY]: z.record(z.string(), z.string()).default({}),
});

/** Lists the open runs on nodes from their memos, so that no run is woken and no search attribute is needed. */
export async function openRuns(client: Client, taskQueue: string): Promise<OpenRun[]> {
  const query = `TaskQueue = ${JSON.stringify(taskQueue)} AND ExecutionStatus = "Running" AND WorkflowType != "${SEND_NOTICE}"`;
  const runs: OpenRun[] = [];
  for await (const { memo } of client.workflow.list({ query, pageSize: PAGE_SIZE })) {
    const { data } = memoSchema.safeParse(memo);
    if (data) runs.push({ ...data[MEMO_KEY], blockers: data[BLOCKERS_MEMO_KEY] });
  }
  return runs;
}
