// The Temporal Schedules of a task queue's triggers. A memo marks them, and no other Schedule is ever touched.
import { isDeepStrictEqual } from 'node:util';
import { Context, log } from '@temporalio/activity';
import {
  type Client,
  ScheduleAlreadyRunning,
  type ScheduleDescription,
  ScheduleNotFoundError,
  type ScheduleSummary,
} from '@temporalio/client';
import { HauloutError, messageOf } from '../../core/base/errors.js';
import type { Settings } from '../../core/contract/settings.js';
import {
  planScheduledRollout,
  type ScheduledPlan,
  scheduleId,
  type WantedSchedule,
} from '../../core/triggers/schedules.js';
import type { ActivityContext } from '../runtime/context.js';
import { readBreaker } from './breaker.js';

export interface TaskQueueClient {
  client: Client;
  taskQueue: string;
}

const MARK = 'hauloutTaskQueue';
const SOURCE = 'hauloutSchedule';

const isOurs = ({ memo }: Pick<ScheduleSummary, 'memo'>, { taskQueue }: TaskQueueClient): boolean =>
  memo?.[MARK] === taskQueue;

async function unlessGone<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return undefined;
    throw error;
  }
}

export async function describeSchedule(
  queue: TaskQueueClient,
  trigger: string,
): Promise<ScheduleDescription | undefined> {
  const id = scheduleId(queue.taskQueue, trigger);
  const found = await unlessGone(queue.client.schedule.getHandle(id).describe());
  if (!found || isOurs(found, queue)) return found;
  throw new HauloutError('InvalidSettings', `The Schedule ${id} is someone else's, so it stays. Rename the trigger.`);
}

/** A pause, and its note, stay. Gives whether anything was written. */
export async function applySchedule(queue: TaskQueueClient, cluster: string, wanted: WantedSchedule): Promise<boolean> {
  const { client, taskQueue } = queue;
  const { trigger, cron, timeZone } = wanted;
  const id = scheduleId(taskQueue, trigger);
  // Temporal gives a spec back in another form, so what it was made from is kept beside it.
  const source = { ...wanted, cluster };
  const found = await describeSchedule(queue, trigger);
  if (isDeepStrictEqual(found?.action.memo?.[SOURCE], source)) return false;
  const schedule = {
    spec: { cronExpressions: [cron], timezone: timeZone },
    policies: { overlap: 'SKIP', catchupWindow: '1 hour' } as const,
    action: {
      type: 'startWorkflow' as const,
      workflowType: 'scheduledRollout',
      workflowId: id,
      taskQueue,
      args: [{ trigger, cluster }],
      memo: { [SOURCE]: source },
    },
  };
  try {
    if (found) await client.schedule.getHandle(id).update(({ state }) => ({ ...schedule, state }));
    else await client.schedule.create({ scheduleId: id, memo: { [MARK]: taskQueue }, ...schedule });
    return true;
  } catch (error) {
    if (error instanceof ScheduleAlreadyRunning) return false;
    const cause = messageOf((error as Error).cause ?? error);
    throw new Error(`Temporal did not take the schedule of the trigger ${trigger}: ${cause}`, { cause: error });
  }
}

/** Gives the IDs of those that it removed. A rollout that one of them started goes on. */
export async function removeOtherSchedules(queue: TaskQueueClient, wanted: WantedSchedule[]): Promise<string[]> {
  const { client, taskQueue } = queue;
  const kept = wanted.map(({ trigger }) => scheduleId(taskQueue, trigger));
  const removed: string[] = [];
  for await (const listed of client.schedule.list()) {
    if (!isOurs(listed, queue) || kept.includes(listed.scheduleId)) continue;
    // The list lags, so the ID may be somebody else's by now.
    const handle = client.schedule.getHandle(listed.scheduleId);
    const found = await unlessGone(handle.describe());
    if (found && isOurs(found, queue)) await unlessGone(handle.delete().then(() => removed.push(listed.scheduleId)));
  }
  return removed;
}

/** The activity of `scheduledRollout`. */
export async function planScheduled(
  context: ActivityContext,
  { trigger, lastStartedAt }: { trigger: string; lastStartedAt?: string },
): Promise<{ turn: ScheduledPlan; settings: Pick<Settings, 'notify'> }> {
  const settings = await context.settings();
  const breaker = await readBreaker(context.runs.client, Context.current().info.taskQueue);
  const turn = planScheduledRollout(trigger, settings, { breaker, lastStartedAt, now: Date.now() });
  if ('skipped' in turn) log[turn.alarming ? 'warn' : 'info'](`The trigger ${trigger} skips a turn. ${turn.skipped}`);
  return { turn, settings: { notify: settings.notify } };
}
