import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { Worker } from '@temporalio/worker';
import { variable } from '../activities/clients/files/environment.js';
import { loadSettings } from '../activities/clients/files/settings.js';
import type { KubernetesApi } from '../activities/clients/kubernetes/api.js';
import type { TemporalTarget } from '../activities/clients/temporal/connection.js';
import { createActivities } from '../activities/index.js';
import { listen } from './listener/index.js';
import { type Log, openLog } from './log.js';
import { Sources } from './monitor/sources.js';
import { WORKER_TUNING, workflowBundle } from './options.js';
import { addNodeToLogs } from './runtime.js';
import { TemporalConnection } from './temporal-connection.js';

/** How long activities get, at shutdown, to report to Temporal that they were cut short. */
const HAND_OVER_MS = 2000;

/**
 * Runs a worker with its listener and its monitor. Returns true after SIGINT or SIGTERM, and false if `stop` ended it.
 * `onReady` is called as it starts to poll.
 */
export async function runWorker(
  api: KubernetesApi,
  target: TemporalTarget,
  onReady: (log: Log) => void,
  stop?: AbortSignal,
): Promise<boolean> {
  // On a large machine V8 lets a heap grow to four times what is live before it collects.
  setFlagsFromString('--heap-growing-percent=40');
  const write = openLog();
  // Each run reads the file again, so an edit needs no restart. A broken file is best found now.
  const settings = await loadSettings();

  let worker: Worker | undefined;
  const sources = new Sources(api, target.taskQueue);
  const address = variable('HAULOUT_METRICS_ADDRESS');
  const monitor = address ? await import('./monitor/server.js') : undefined;
  const count = await monitor?.serveMonitor(address ?? '', sources, () => worker?.getState() ?? 'STARTING');
  const log: Log = (entry) => {
    count?.(entry);
    write(entry);
  };

  const signalled = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => signalled.abort());
  const ending = AbortSignal.any([signalled.signal, ...(stop ? [stop] : [])]);
  const ended = new Promise((resolve) => ending.addEventListener('abort', resolve));

  // Where /readyz can show that it waits, waiting serves better than a loop of restarts.
  const temporal = await Promise.race([
    monitor ? TemporalConnection.openWithRetries(target, log) : TemporalConnection.open(target, log),
    ended.then(() => undefined),
  ]);
  if (!temporal) return signalled.signal.aborted;
  try {
    const { runs } = temporal;
    sources.connection = temporal;
    worker = await Worker.create({
      connection: temporal.native,
      namespace: target.namespace,
      taskQueue: target.taskQueue,
      ...WORKER_TUNING,
      workflowBundle,
      activities: createActivities({ api, runs, settings: loadSettings }),
      interceptors: { activity: [addNodeToLogs] },
    });
    const running = worker.run();
    void temporal.followRotation(worker, log, ending);
    void listen({ api: api.withSignal(ending), runs, taskQueue: target.taskQueue }, log, settings);
    onReady(log);
    await Promise.race([running, ended]);
    worker.shutdown();
    await Promise.race([running.then(() => temporal.native.close()), sleep(HAND_OVER_MS, undefined, { ref: false })]);
    return signalled.signal.aborted;
  } finally {
    await temporal.runs.client.connection.close();
  }
}
