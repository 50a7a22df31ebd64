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

const OWNER_MEMO = 'hauloutTaskQueue';
const SOURCE_MEMO = 'hauloutSchedule';

const isOurs = ({ memo }: Pick<ScheduleSummary, 'memo'>, { taskQueue }: TaskQueueClient): boolean =>
  memo?.[OWNER_MEMO] === taskQueue;

async function ignoringNotFound<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return undefined;
    throw error;
  }
}

/** Returns a trigger's Schedule, if it has one. Throws if someone else's Schedule has its ID. */
export async function describeSchedule(
  queue: TaskQueueClient,
  trigger: string,
): Promise<ScheduleDescription | undefined> {
  const id = scheduleId(queue.taskQueue, trigger);
  const found = await ignoringNotFound(queue.client.schedule.getHandle(id).describe());
  if (!found || isOurs(found, queue)) return found;
  throw new HauloutError('InvalidSettings', `The Schedule ${id} is someone else's, so it stays. Rename the trigger.`);
}

/** Creates or updates a trigger's Schedule, and returns whether it wrote anything. A paused one stays paused. */
export async function applySchedule(queue: TaskQueueClient, cluster: string, wanted: WantedSchedule): Promise<boolean> {
  const { client, taskQueue } = queue;
  const { trigger, cron, timeZone } = wanted;
  const id = scheduleId(taskQueue, trigger);
  // Temporal gives a spec back in another form, so what it was made from is kept beside it.
  const source = { ...wanted, cluster };
  const found = await describeSchedule(queue, trigger);
  if (isDeepStrictEqual(found?.action.memo?.[SOURCE_MEMO], source)) return false;
  const schedule = {
    spec: { cronExpressions: [cron], timezone: timeZone },
    policies: { overlap: 'SKIP', catchupWindow: '1 hour' } as const,
    action: {
      type: 'startWorkflow' as const,
      workflowType: 'scheduledRollout',
      workflowId: id,
      taskQueue,
      args: [{ trigger, cluster }],
      memo: { [SOURCE_MEMO]: source },
    },
  };
  try {
    if (found) await client.schedule.getHandle(id).update(({ state }) => ({ ...schedule, state }));
    else await client.schedule.create({ scheduleId: id, memo: { [OWNER_MEMO]: taskQueue }, ...schedule });
    return true;
  } catch (error) {
    if (error instanceof ScheduleAlreadyRunning) return false;
    const cause = messageOf((error as Error).cause ?? error);
    throw new Error(`Temporal did not take the schedule of the trigger ${trigger}: ${cause}`, { cause: error });
  }
}

/** Deletes the Schedules that are no longer wanted, and returns their IDs. Their rollouts go on. */
export async function removeOtherSchedules(queue: TaskQueueClient, wanted: WantedSchedule[]): Promise<string[]> {
  const { client, taskQueue } = queue;
  const kept = wanted.map(({ trigger }) => scheduleId(taskQueue, trigger));
  const removed: string[] = [];
  for await (const listed of client.schedule.list()) {
    if (!isOurs(listed, queue) || kept.includes(listed.scheduleId)) continue;
    // The list lags, so the ID may be somebody else's by now.
    const handle = client.schedule.getHandle(listed.scheduleId);
    const found = await ignoringNotFound(handle.describe());
    if (found && isOurs(found, queue))
      await ignoringNotFound(handle.delete().then(() => removed.push(listed.scheduleId)));
  }
  return removed;
}

/** Decides whether a Schedule that has just fired starts a rollout, and with what input. `turn` is that plan. */
export async function planScheduled(
  context: ActivityContext,
  { trigger, lastStartedAt }: { trigger: string; lastStartedAt?: string },
): Promise<{ turn: ScheduledPlan; settings: Pick<Settings, 'notify'> }> {
  const settings = await context.settings();
  const breaker = await readBreaker(context.runs.client, Context.current().info.taskQueue);
  const plan = planScheduledRollout(trigger, settings, { breaker, lastStartedAt, now: Date.now() });
  if ('skipped' in plan) log[plan.alarming ? 'warn' : 'info'](`The trigger ${trigger} skips a turn. ${plan.skipped}`);
  return { turn: plan, settings: { notify: settings.notify } };
}
