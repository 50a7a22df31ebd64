// What Temporal knows about the triggers: the circuit breaker and the Schedules.
import { readBreaker } from '../activities/triggers/breaker.js';
import { describeSchedule, type TaskQueueClient } from '../activities/triggers/schedules.js';
import { HauloutError, messageOf } from '../core/base/errors.js';
import type { Settings } from '../core/contract/settings.js';
import type { BreakerStatus } from '../core/triggers/breaker.js';
import { wantedSchedules } from '../core/triggers/schedules.js';
import type { LazyConnections } from './connections.js';
import { noWorkerError } from './errors.js';

interface ScheduleStatus {
  trigger: string;
  state: 'active' | 'paused' | 'missing';
  next?: string;
  /** The ID of the workflow that it last started, whose result says what came of it. */
  lastTurn?: string;
}

async function scheduleStatus(queue: TaskQueueClient, trigger: string): Promise<ScheduleStatus> {
  const found = await describeSchedule(queue, trigger).catch((error: unknown) => {
    if (!(error instanceof HauloutError)) throw error;
  });
  if (!found) return { trigger, state: 'missing' };
  const lastTurn = found.info.recentActions.at(-1)?.action.workflow.workflowId;
  if (found.state.paused) return { trigger, state: 'paused', lastTurn };
  return { trigger, state: 'active', next: found.info.nextActionTimes[0]?.toISOString(), lastTurn };
}

export interface TriggersInTemporal {
  schedules: ScheduleStatus[];
  /** Null where Temporal does not answer. */
  breaker: BreakerStatus | null;
  /** Why no trigger can fire. */
  problem?: string;
}

/** Reads the breaker and the Schedules, which needs no worker. An error becomes the `problem`. */
export async function describeTriggers(connections: LazyConnections, settings: Settings): Promise<TriggersInTemporal> {
  try {
    const temporal = await connections.temporal();
    const { runs, target } = temporal;
    const [breaker, pollers] = await Promise.all([
      readBreaker(runs.client, target.taskQueue),
      runs.pollers(target.taskQueue),
    ]);
    const problem = pollers.length > 0 ? undefined : noWorkerError(temporal, 'No trigger fires meanwhile.').message;
    const queue = { client: runs.client, taskQueue: target.taskQueue };
    const schedules = await Promise.all(wantedSchedules(settings).map(({ trigger }) => scheduleStatus(queue, trigger)));
    return { breaker, schedules, problem };
  } catch (error) {
    return { breaker: null, schedules: [], problem: messageOf(error) };
  }
}
