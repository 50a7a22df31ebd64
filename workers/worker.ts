import { setTimeout as sleep } from 'node:timers/promises';
import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { packagePath } from '../activities/files/package.js';
import { loadSettings } from '../activities/files/settings.js';
import { createActivities } from '../activities/index.js';
import type { Api } from '../activities/kubernetes/api.js';
import { connectTemporal, type TemporalTarget } from '../activities/temporal/connection.js';
import { Runs } from '../activities/temporal/runs.js';
import { logLine } from './log.js';

/** How long the last activities get to tell Temporal that they were cut short, if it is there to be told. */
const HAND_OVER_MS = 2000;

/**
 * Runs until SIGINT or SIGTERM, and then gives true, or until `stop` ends it. `onReady` is called as it starts to
 * poll.
 */
export async function runWorker(
  api: Api,
  target: TemporalTarget,
  onReady: () => void,
  stop?: AbortSignal,
): Promise<boolean> {
  // Each run reads the file again, so an edit needs no restart. A broken file is best found now.
  await loadSettings();
  const client = await connectTemporal(target);
  const runs = new Runs(client);
  await runs.deployment();

  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('WARN', logLine),
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
    },
  });
  const connection = await NativeConnection.connect(target.connection);
  try {
    const worker = await Worker.create({
      ...{ connection, namespace: target.namespace, taskQueue: target.taskQueue },
      workflowBundle: { codePath: packagePath('dist', 'workflow-bundle.js') },
      activities: createActivities({ api, runs, settings: loadSettings }),
      // With the heartbeat timeout, this is what lets another worker take over within seconds.
      stickyQueueScheduleToStartTimeout: '1s',
      maxHeartbeatThrottleInterval: '1s',
      // A waiting run keeps an activity open, which costs a watch and no CPU.
      maxConcurrentActivityTaskExecutions: 2000,
      maxCachedWorkflows: 300,
    });
    let asked = false as boolean;
    const ending = new Promise<void>((resolve) => {
      for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => resolve(void (asked = true)));
      stop?.addEventListener('abort', () => resolve());
    });
    const running = worker.run();
    onReady();
    await Promise.race([running, ending]);
    worker.shutdown();
    await Promise.race([running.then(() => connection.close()), sleep(HAND_OVER_MS, undefined, { ref: false })]);
    return asked;
  } finally {
    await client.connection.close();
  }
}
