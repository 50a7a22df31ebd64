// What happens to the processes. Each outage ends with everything up again.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Layout } from '../../infra/sandbox/layout.js';
import { readPlan } from '../../infra/sandbox/plan.js';
import { findProcess } from '../../infra/sandbox/processes.js';
import { apiServing } from '../../infra/sandbox/readiness.js';
import { eventually } from '../support/eventually.js';
import type { Stage } from './stage.js';

/** Longer than a heartbeat's timeout, so that the worker wakes up in activities that another has taken over. */
const FROZEN_MS = 8000;

/** Kills one of the sandbox's servers, which its supervisor then starts again. */
async function crash({ cluster }: Stage, program: 'temporal' | 'kube-apiserver'): Promise<void> {
  const layout = new Layout(cluster.sandbox.home);
  const path = program === 'temporal' ? layout.path('bin', program) : readPlan(layout).programs[program];
  const find = (): number | undefined => findProcess(layout, path);
  const pid = await eventually(find);
  process.kill(pid, 'SIGKILL');
  await eventually(() => (find() ?? pid) !== pid);
}

async function replaceWorkers(stage: Stage, count: number, signal: NodeJS.Signals): Promise<void> {
  const ending = stage.workers.splice(0, count);
  for (const { child } of ending) child.kill(signal);
  await Promise.all(ending.map(({ child }) => child.exitCode ?? child.signalCode ?? once(child, 'exit')));
  await Promise.all(ending.map(() => stage.addWorker()));
}

export const OUTAGES = {
  'a worker killed': (stage: Stage) => replaceWorkers(stage, 1, 'SIGKILL'),
  'all workers killed': (stage: Stage) => replaceWorkers(stage, Infinity, 'SIGKILL'),
  'a worker stopped': (stage: Stage) => replaceWorkers(stage, 1, 'SIGTERM'),

  async 'a worker frozen'({ workers: [{ child }] }: Stage) {
    child.kill('SIGSTOP');
    await sleep(FROZEN_MS);
    child.kill('SIGCONT');
  },

  async 'Temporal killed'(stage: Stage) {
    await crash(stage, 'temporal');
    await eventually(() => stage.cluster.temporal.workflow.count());
  },

  // A write that was stored but not yet logged would leave the checker a gap, so those under way finish first.
  'the API server killed': (stage: Stage) =>
    stage.setUps.closedFor(() =>
      stage.writes.closedFor(async () => {
        const { KUBECONFIG } = stage.cluster.sandbox.env;
        await apiServing(KUBECONFIG);
        await crash(stage, 'kube-apiserver');
        await apiServing(KUBECONFIG);
      }),
    ),
};
