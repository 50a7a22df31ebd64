// Finding out whether a worker serves the task queue.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { HauloutError } from '../core/base/errors.js';
import type { Temporal } from './connections.js';
import { noWorkerError, toHauloutError } from './errors.js';
import { WORKER_TIMEOUT_MS } from './messages.js';

/**
 * Proves that a worker is alive and reaches this cluster, by running a tiny workflow. Returns a sentence that says so.
 */
export async function checkWorker(temporal: Temporal, cluster: string | undefined): Promise<string> {
  const { runs, target } = temporal;
  const pollers = await runs.pollers(target.taskQueue);
  if (pollers.length === 0) throw noWorkerError(temporal, 'None has polled it.');
  try {
    const server = await runs.client.workflow.execute<(input: object) => Promise<string>>('checkWorker', {
      workflowId: `checkWorker-${randomUUID()}`,
      taskQueue: target.taskQueue,
      args: [{ cluster }],
      workflowExecutionTimeout: WORKER_TIMEOUT_MS,
    });
    return `a worker answers on the task queue ${target.taskQueue}, and reaches ${server}`;
  } catch (error) {
    const refusal = toHauloutError(error);
    const silent = refusal instanceof HauloutError && refusal.type === 'Error';
    throw silent ? noWorkerError(temporal, `It was last polled by ${pollers.join(', ')}.`) : refusal;
  }
}

/** Whether any worker has polled lately, dead or alive. It waits three seconds for one that is just starting. */
export async function hasPoller({ runs, target }: Temporal): Promise<boolean> {
  for (let tries = 0; tries < 12; tries++) {
    if ((await runs.pollers(target.taskQueue)).length > 0) return true;
    await sleep(250);
  }
  return false;
}
