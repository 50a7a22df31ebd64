// The detached process that brings a sandbox up, reports to the command that launched it, and keeps it running.
import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { connectKubernetes } from '../../activities/clients/kubernetes/api.js';
import { messageOf } from '../../core/base/errors.js';
import { startTemporal, type TemporalServer } from '../temporal/dev-server.js';
import type { Report } from './launch.js';
import { ownProgram } from './layout.js';
import { readPlan } from './plan.js';
import { ownLayout, SUPERVISOR_TITLE } from './processes.js';
import { apiServing, containersRun, nodesSchedulable, podsAdmitted } from './readiness.js';
import { loadOwnImages } from './real/image.js';
import { relayOutside } from './real/relay.js';
import { type Sandbox, SANDBOX_IMAGE } from './sandbox.js';
import { die, endedEarly, hasStarted, keepAlive, keepRunning, runService } from './service.js';
import { registerNodes } from './simulated/register.js';
import { tearDown } from './state.js';
import { worker, workerPolling } from './worker.js';

const layout = ownLayout();
const plan = readPlan(layout);
let ending = false;

function report(message: Report): void {
  // The launcher may be gone.
  if (process.connected) process.send?.(message, () => undefined);
}

function end(error: unknown, part: 'cluster' | 'other'): void {
  if (ending) return;
  ending = true;
  report({ type: 'failed', part, message: messageOf(error) });
  void tearDown(layout, plan).then(() => die(error), die);
}

async function runCluster(): Promise<never> {
  const program = ownProgram('cluster');
  const unshare = ['unshare', '--net', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc'] as const;
  await runService(layout, { name: 'cluster', argv: plan.machines ? [...unshare, ...program] : program });
  // Its last words quote the log of the part that failed.
  throw endedEarly('The cluster', layout.log('cluster'), 10);
}

async function clusterReady(): Promise<void> {
  const { machines, nodes } = plan;
  const api = connectKubernetes({ kubeconfig: layout.kubeconfig });
  if (machines) await relayOutside(plan.apiPort);
  await apiServing(layout.kubeconfig);
  report({ type: 'progress', text: `Waiting for the ${machines ? 'real' : 'simulated'} nodes…` });
  await (machines ? loadOwnImages(layout, machines.busybox, nodes) : registerNodes(api, nodes));
  await podsAdmitted(api);
  await nodesSchedulable(api, nodes.length);
  if (machines && nodes[0]) await containersRun(api, nodes[0]);
}

async function keepTemporal(): Promise<TemporalServer> {
  const directory = layout.path('temporal');
  const first = await startTemporal({ directory, logFile: layout.log('temporal') });
  let running: TemporalServer | undefined = first;
  keepAlive(layout, 'temporal', async () => {
    running ??= await startTemporal({ directory, logFile: layout.log('temporal'), ...first.ports });
    await running.exited;
    running = undefined;
  }).catch((error: unknown) => end(error, 'other'));
  return first;
}

function describe({ address, uiUrl }: TemporalServer): Sandbox {
  return {
    home: layout.home,
    kind: plan.machines ? 'real' : 'simulated',
    whySimulated: plan.whySimulated,
    nodes: plan.nodes,
    uiUrl,
    tls: layout.tls,
    env: {
      KUBECONFIG: layout.kubeconfig,
      TEMPORAL_ADDRESS: address,
      HAULOUT_CONFIG: layout.settings,
      HAULOUT_SANDBOX_IMAGE: SANDBOX_IMAGE,
      PATH: layout.searchPath,
    },
  };
}

async function start(): Promise<void> {
  const clusterFailed = (error: unknown): void => end(error, 'cluster');
  runCluster().catch(clusterFailed);
  const [temporal] = await Promise.all([keepTemporal(), clusterReady().catch(clusterFailed)]);
  if (ending) return;
  const sandbox = describe(temporal);
  if (plan.worker) {
    report({ type: 'progress', text: 'Starting the worker…' });
    keepRunning(layout, worker(sandbox)).catch((error: unknown) => end(error, 'other'));
    await workerPolling(sandbox);
  }
  writeFileSync(`${layout.description}.new`, JSON.stringify(sandbox, null, 2));
  renameSync(`${layout.description}.new`, layout.description);
  report({ type: 'ready', sandbox });
}

function launcherLeft(): void {
  if (!hasStarted(layout)) end('The start was interrupted.', 'other');
}

process.title = SUPERVISOR_TITLE;
setInterval(() => {
  if (!existsSync(layout.plan)) end('Its home was deleted.', 'other');
}, 2000);
process.on('SIGTERM', () => end('The sandbox was told to end.', 'other')).on('disconnect', launcherLeft);
if (process.connected) await start().catch((error: unknown) => end(error, 'other'));
else launcherLeft();
