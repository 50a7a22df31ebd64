import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { clusterUid } from '../activities/kubernetes/cluster.js';
import { HauloutError } from '../core/errors.js';
import type { Connections, Temporal } from './connections.js';
import type { RunFlags } from './flags.js';
import { follow } from './follow.js';
import type { Output } from './output.js';
import { narrator } from './print/progress.js';
import { noWorker } from './remote-run.js';

export interface Start<T> {
  workflow: string;
  input: { node: string; cluster?: string };
  flags: RunFlags;
  output: Output;
  /** The result as text. */
  print: (result: T) => string;
}

/** The cluster that this command means. With no kubeconfig at all, it means the worker's. */
async function intendedCluster(connections: Connections): Promise<string | undefined> {
  try {
    return await clusterUid(await connections.kubernetes());
  } catch (error) {
    if (error instanceof HauloutError && error.type === 'NoKubeconfig') return undefined;
    throw error;
  }
}

/** Allows for a worker that is just starting. */
export async function isPolled({ runs, target }: Temporal): Promise<boolean> {
  for (let tries = 0; tries < 12; tries++) {
    if ((await runs.pollers(target.taskQueue)).length > 0) return true;
    await sleep(250);
  }
  return false;
}

/** Starts a workflow, and follows it to its end unless told to detach. */
export async function startRun<T>(
  connections: Connections,
  { workflow, input, flags, output, print }: Start<T>,
): Promise<void> {
  const [temporal, cluster] = await Promise.all([connections.temporal(), intendedCluster(connections)]);
  if (input.cluster && cluster && input.cluster !== cluster) {
    throw new HauloutError('WrongCluster', `The input is for the cluster ${input.cluster}, but this is ${cluster}.`);
  }
  const polled = await isPolled(temporal);
  if (!polled && !flags.detach) throw noWorker(temporal, 'Nothing was started.');

  const workflowId = `${workflow}-${input.node.slice(0, 150)}-${randomBytes(4).toString('hex')}`;
  const started = await temporal.runs.client.workflow.start(workflow, {
    workflowId,
    taskQueue: temporal.target.taskQueue,
    args: [{ cluster, ...input }],
    // A worker that dies within a task holds the run up for this long.
    workflowTaskTimeout: '4s',
  });
  if (!polled) output.progress(noWorker(temporal, 'The run will begin when one does.').message);
  if (flags.detach) {
    output.result({ workflowId }, workflowId);
    return;
  }

  output.progress(`Started ${workflowId}. Ctrl-C detaches; the run goes on.`);
  const handle = temporal.runs.client.workflow.getHandle(workflowId, started.firstExecutionRunId);
  const result = await follow<T>(temporal, handle, {
    output,
    onStatus: narrator(output, connections),
    // Temporal lists a dead worker for minutes. Left in the queue, the run would start when nobody expects it.
    onUnanswered: async () => {
      const events = await handle.fetchHistory().then(
        ({ events }) => events,
        () => undefined,
      );
      if (!events || events.some((event) => event.workflowTaskStartedEventAttributes)) return;
      await handle.cancel();
      throw noWorker(temporal, `The run ${workflowId} was cancelled.`);
    },
  });
  if (result !== undefined) {
    output.result(result, print(result));
    return;
  }
  output.result({ workflowId }, `Detached from ${workflowId}, which goes on. See "haulout node status ${input.node}".`);
}
