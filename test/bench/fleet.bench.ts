import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { DEPLOYMENTS, PODS } from '../../activities/clients/kubernetes/resources.js';
import { PREFIX, useCluster } from '../support/cluster.js';
import { launch } from '../support/command.js';
import { eventually } from '../support/eventually.js';
import { READY } from '../support/fleet.js';
import { report, seconds } from './measure.js';

const PODS_PER_NODE = 3;
const TIMEOUT_MS = 900_000;
const figures = new Map();
const nameOf = ({ count, atOnce, workloads }) => `${count} nodes, ${atOnce} at once, workloads: ${workloads}`;

/** Sends numbered signals for as long as the rollout lasts, and gives those that it never showed. */
async function lostSignals(rollout, result) {
  let over = false;
  void result.finally(() => (over = true));
  const unseen = new Set();
  const see = ({ ignored }) => ignored.forEach(({ signal }) => unseen.delete(signal));
  let sent = 0;
  while (!over) {
    const name = `probe-${++sent}`;
    if (
      await rollout.signal(name).then(
        () => true,
        () => false,
      )
    )
      unseen.add(name);
    if (sent % 15 === 0) see(await rollout.status());
    await sleep(500);
  }
  see(await result);
  return { sent, lost: unseen.size };
}

/** Each workload has a disruption budget of one pod. The fewer they are, the more the nodes in flight compete. */
const CASES = [
  { count: 100, atOnce: 10, workloads: 10 },
  { count: 1000, atOnce: 10, workloads: 10 },
  { count: 100, atOnce: 10, workloads: 1 },
  { count: 100, atOnce: 2, workloads: 1 },
];

describe.each(CASES.map((each) => [nameOf(each), each]))('%s;', (name, { count, atOnce, workloads }) => {
  const apps = Array.from({ length: workloads }, (_, index) => `app-${index}`);
  const cluster = useCluster({ sandbox: { nodes: count, simulated: true }, worker: false });
  const replicas = (count * PODS_PER_NODE) / workloads;
  let fixture;
  const settled = (app) =>
    eventually(async () => (await fixture.get(DEPLOYMENTS, app)).status.readyReplicas === replicas, TIMEOUT_MS);

  const reportEvictions = (tool, since) => {
    const sent = cluster.proxy.requests.slice(since).filter(({ path }) => path.endsWith('/eviction'));
    const accepted = sent.filter(({ status }) => status < 300).length;
    report(`${name}: evictions by ${tool} that were refused, beside ${accepted}`, sent.length - accepted, '');
  };

  /** Each tool starts from pods that the scheduler has just spread. */
  beforeEach(async () => {
    await eventually(async () => (await cluster.api.list(PODS)).items.length === 0, TIMEOUT_MS);
    fixture = await cluster.createFixture({ pool: null });
    for (const app of apps) {
      const spec = { replicas, selector: { matchLabels: { app } }, template: fixture.template(app) };
      await fixture.create(DEPLOYMENTS, { metadata: { name: app }, spec });
      await settled(app);
      await fixture.budget(app, app, { maxUnavailable: 1 });
    }
  }, TIMEOUT_MS);

  test('a rollout', async () => {
    const worker = await cluster.startWorker();
    const before = cluster.proxy.requests.length;
    const input = {
      nodes: cluster.sandbox.nodes,
      reason: 'benchmark',
      burnIn: READY,
      rollout: { maxUnavailable: atOnce },
    };
    const began = performance.now();
    const rollout = cluster.run((await cluster.start('rolloutNodes', input, { workflowTaskTimeout: '4s' })).workflowId);
    const result = rollout.result();
    // They are load, which the loop of kubectl does not have, so the tightest comparison goes without.
    const signals = workloads > 1 ? lostSignals(rollout, result) : undefined;
    expect((await result).counts.done).toBe(count);
    const time = (performance.now() - began) / 1000;
    const requests = cluster.proxy.requests.length - before;
    const megabytes = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${worker.child.pid}/status`, 'utf8'))[1]) / 1024;
    const probed = await signals;
    const runs = [];
    for await (const run of cluster.temporal.workflow.list()) runs.push(run);
    await cluster.killWorkers('SIGTERM');

    const events = runs.map(({ historyLength }) => historyLength);
    const continued = runs.filter(({ type }) => type === 'rolloutNodes').length - 1;
    figures.set(name, { time, requests });
    report(`${name}: the rollout`, time, 's');
    report(`${name}: time for each node`, time / count, 's');
    report(`${name}: API requests for each node`, requests / count, '');
    reportEvictions('the rollout', before);
    report(`${name}: history events for each node`, events.reduce((sum, each) => sum + each) / count, '');
    report(`${name}: the longest history`, Math.max(...events), 'events', { atMost: 10_000 });
    report(`${name}: the worker's peak memory`, megabytes, 'MB', { atMost: 500 });
    if (!probed) return;
    const { sent, lost } = probed;
    report(`${name}: signals lost, of ${sent} across ${continued} continuations`, lost, '', { atMost: 0 });
    expect(lost).toBe(0);
    if (count > 100) expect(continued).toBeGreaterThan(0);

    const small = figures.get(nameOf({ count: 100, atOnce, workloads }));
    if (count === 100 || !small) return;
    for (const [what, figure] of Object.entries({ time, requests })) {
      report(`${what} for each node, ${count} nodes / 100`, figure / count / (small[what] / 100), 'times', {
        atMost: 1.3,
      });
    }
  }, 3_600_000);

  if (count !== 100) return;
  test('a loop of kubectl', async () => {
    const kubectl = async (...args) =>
      expect(
        await launch('kubectl', ['--cache-dir', cluster.folder, ...args], { env: cluster.env }).ended,
      ).toMatchObject({
        code: 0,
      });
    const taint = `${PREFIX}/unverified=true:NoSchedule`;
    const before = cluster.proxy.requests.length;
    const time = await seconds(() =>
      pLimit(atOnce).map(cluster.sandbox.nodes, async (node) => {
        await kubectl('taint', 'node', node, taint);
        await kubectl('drain', node, '--ignore-daemonsets');
        await kubectl('uncordon', node);
        await kubectl('taint', 'node', node, `${taint}-`);
      }),
    );
    report(`${name}: the loop of kubectl`, time, 's');
    report(`${name}: kubectl's API requests for each node`, (cluster.proxy.requests.length - before) / count, '');
    reportEvictions('kubectl', before);
    report(`${name}: kubectl / haulout`, time / figures.get(name).time, 'times', { atLeast: 2 });
  });
});
