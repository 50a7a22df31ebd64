import { clusterUid } from '../../activities/clients/kubernetes/cluster.js';
import { applySchedule, removeOtherSchedules } from '../../activities/triggers/schedules.js';
import { scheduleId, wantedSchedules } from '../../core/triggers/schedules.js';
import type { ListenerContext, ListenerTask } from './loop.js';

const EVERY_MS = 60_000;
/** The delay after a change. A half-written file may read as empty, and a recreated Schedule has lost its pause. */
const SETTLE_MS = 2000;

/** Returns the task that keeps the task queue's Temporal Schedules in step with the settings. */
export function syncSchedules({ api, runs: { client }, taskQueue, settings, log }: ListenerContext): ListenerTask {
  const queue = { client, taskQueue };
  let seen: string | undefined;
  let dueAt = 0;
  return async () => {
    const wanted = wantedSchedules(settings());
    if (JSON.stringify(wanted) !== seen) {
      seen = JSON.stringify(wanted);
      dueAt = Date.now() + SETTLE_MS;
    }
    if (Date.now() < dueAt) return;
    const results = await Promise.allSettled(
      wanted.map(async (each) => {
        const written = await applySchedule(queue, await clusterUid(api), each);
        if (written) log.info(`The Schedule ${scheduleId(taskQueue, each.trigger)} is set to ${each.cron}.`);
      }),
    );
    for (const id of await removeOtherSchedules(queue, wanted)) log.info(`The Schedule ${id} is removed.`);
    for (const result of results) if (result.status === 'rejected') throw result.reason;
    dueAt = Date.now() + EVERY_MS;
  };
}
