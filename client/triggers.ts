import { describeSchedule, type TaskQueueClient } from '../activities/triggers/schedules.js';
import { HauloutError } from '../core/base/errors.js';

export interface ScheduleStatus {
  trigger: string;
  state: 'active' | 'paused' | 'missing';
  next?: string;
  /** The workflow ID of its last turn, whose result says what came of it. */
  lastTurn?: string;
}

export async function scheduleStatus(queue: TaskQueueClient, trigger: string): Promise<ScheduleStatus> {
  const found = await describeSchedule(queue, trigger).catch((error: unknown) => {
    if (!(error instanceof HauloutError)) throw error;
  });
  if (!found) return { trigger, state: 'missing' };
  const lastTurn = found.info.recentActions.at(-1)?.action.workflow.workflowId;
  if (found.state.paused) return { trigger, state: 'paused', lastTurn };
  return { trigger, state: 'active', next: found.info.nextActionTimes[0]?.toISOString(), lastTurn };
}
