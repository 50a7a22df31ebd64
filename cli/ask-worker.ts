import { randomUUID } from 'node:crypto';
import type { Temporal } from '../client/connections.js';
import { asRefusal, noWorker, WORKER_MS } from '../client/remote-run.js';
import { HauloutError } from '../core/base/errors.js';

/** Temporal lists dead workers too, so only a workflow that ends shows that one lives. */
export async function askWorker(temporal: Temporal, cluster: string | undefined): Promise<string> {
  const { runs, target } = temporal;
  const pollers = await runs.pollers(target.taskQueue);
  if (pollers.length === 0) throw noWorker(temporal, 'None has polled it.');
  try {
    const server = await runs.client.workflow.execute<(input: object) => Promise<string>>('checkWorker', {
      workflowId: `checkWorker-${randomUUID()}`,
      taskQueue: target.taskQueue,
      args: [{ cluster }],
      workflowExecutionTimeout: WORKER_MS,
    });
    return `a worker answers on the task queue ${target.taskQueue}, and reaches ${server}`;
  } catch (error) {
    const refusal = asRefusal(error);
    const silent = refusal instanceof HauloutError && refusal.type === 'Error';
    throw silent ? noWorker(temporal, `It was last polled by ${pollers.join(', ')}.`) : refusal;
  }
}
