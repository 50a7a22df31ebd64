import { NODES, PODS } from '../../activities/clients/kubernetes/resources.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { addNodes, READY, startRollout, statesOf, VERDICT, watchOutages } from '../support/fleet.js';

// The budget counts every node of a cluster, so these tests have one to themselves.
const cluster = useCluster({ sandbox: { nodes: 1, simulated: true } });
const LONG_MS = 240_000;
let fixture, outages;

beforeEach(async () => {
  cluster.configure({});
  fixture = await cluster.createFixture();
  outages = await watchOutages(cluster.api);
});
afterEach(() => outages.stop());

const maintain = (node, burnIn, ...origin) =>
  cluster.start('maintainNode', undefined, { args: [{ node, reason: 'fault', burnIn }, ...origin] });
const budgetWorkflow = () => cluster.temporal.workflow.getHandle(`haulout-budget-${cluster.taskQueue}`);
const passBurnIn = async (run) => {
  await run.when(({ waiting }) => waiting.some(({ send }) => send));
  await run.signal('burnInCompleted', { passed: true });
  return run.result();
};

test('a waiting rollout names the nodes that use the budget up, whoever took them', async () => {
  const [node] = await addNodes(fixture, 1);
  const [held, cordoned, dead] = await addNodes(await cluster.createFixture(), 3);
  cluster.configure({ budget: { maxUnavailable: 3 } });
  await cluster.execute('holdNode', { node: held, reason: 'fan', by: 'bob' });
  await cluster.kubectlOrThrow('cordon', cordoned);
  await cluster.kubectlOrThrow('annotate', 'node', dead, 'haulout/simulated-power=off');
  await cluster.kubectlOrThrow('wait', 'node', dead, '--for=condition=Ready=Unknown');
  const rollout = await startRollout(cluster, fixture);
  expect((await rollout.blockedBy('ClusterBudget')).message).toContain(
    `${held} (held), ${cordoned} (cordoned), ${dead} (not Ready)`,
  );

  // Neither a person's run nor verifyNode waits, and an edit of the budget counts at once.
  expect((await (await maintain(cordoned, READY)).result()).phase).toBe('released');
  expect((await cluster.gate(node)).held).toBe(false);
  cluster.configure({ budget: { maxUnavailable: 1 } });
  await rollout.when(({ blockers }) => blockers[0]?.message.startsWith('1 of'));
  await cluster.execute('verifyNode', { node: held, by: 'bob', burnIn: READY });
  await cluster.api.delete(NODES, { name: dead });
  await cluster.kubectlOrThrow('uncordon', cordoned);
  expect((await rollout.result()).counts.done).toBe(1);
});

test('nodes that are held and queued go one after another, and a terminated run loses its slot', async () => {
  const nodes = await addNodes(fixture, 3);
  const runs = await Promise.all(nodes.map((node) => maintain(node, READY, { slot: 'before-drain' })));
  await Promise.all(runs.map((run) => run.result()));
  expect(outages.most(({ cordoned }) => cordoned)).toBe(1);

  const first = await maintain(nodes[0], VERDICT, { slot: 'before-hold' });
  await first.inPhase('burning-in');
  const second = await maintain(nodes[1], READY, { slot: 'before-hold' });
  expect(await second.blockedBy('ClusterBudget')).toMatchObject({ message: expect.stringContaining(nodes[0]) });
  expect([(await second.status()).phase, (await cluster.gate(nodes[1])).held]).toEqual(['queued', false]);
  await first.terminate();
  await cluster.execute('releaseNode', { node: nodes[0] });
  expect((await second.result()).phase).toBe('released');
});

test('a budget workflow that is terminated comes back, and one with broken settings says so', async () => {
  const [first, second] = await addNodes(fixture, 2);
  const holder = await maintain(first, VERDICT, { slot: 'before-drain' });
  await holder.inPhase('burning-in');
  const waiter = await maintain(second, READY, { slot: 'before-drain' });
  await waiter.blockedBy('ClusterBudget');
  await budgetWorkflow().terminate();
  await eventually(async () => (await budgetWorkflow().describe()).status.name === 'RUNNING');
  expect((await budgetWorkflow().query('status')).waiting).toEqual([{ node: second, workflowId: waiter.workflowId }]);

  cluster.configure({ budget: { maxUnavailable: 0 } });
  expect((await waiter.blockedBy('InvalidSettings')).message).toContain('budget.maxUnavailable');
  cluster.configure({});
  await passBurnIn(holder);
  expect((await waiter.result()).phase).toBe('released');
});

test('a blocked node that fills the budget is checked again', async () => {
  const [healthy, down] = await addNodes(fixture, 2);
  await fixture.barePod('lone', { nodeName: down });
  await cluster.kubectlOrThrow('cordon', down);
  const rollout = await startRollout(cluster, fixture);
  await rollout.when((status) => statesOf(status)[down] === 'blocked' && status.blockers.length > 0);
  await fixture.remove(PODS, 'lone');
  expect(statesOf(await rollout.inState(down, 'done'))[healthy]).toBe('pending');
});

test(
  'two rollouts and a burst of triggers stay within the budget while workers are killed',
  async () => {
    const other = await cluster.createFixture();
    const triggered = await cluster.createFixture();
    const all = (await Promise.all([fixture, other, triggered].map((each) => addNodes(each, 6)))).flat();
    for (const each of [fixture, other]) await each.deployment('web', 6);
    const faulty = all.slice(12, 15);
    const requested = all.slice(15);
    const setFault = (name, status) => {
      const condition = { type: 'Broken', status, lastTransitionTime: new Date().toISOString().replace(/\.\d+/, '') };
      const patch = JSON.stringify({ status: { conditions: [condition] } });
      return cluster.kubectlOrThrow('patch', 'node', name, '--subresource=status', '-p', patch);
    };
    const rules = {
      fault: { when: { condition: { type: 'Broken', for: '0s' } }, profile: 'repair' },
      asked: { when: { request: { allow: ['quick'] } } },
    };
    const profiles = {
      quick: { burnIn: READY },
      repair: { work: [{ manual: { instructions: 'fix' } }], burnIn: READY },
    };
    cluster.configure({ budget: { maxUnavailable: 3 }, triggers: { rules, breaker: { maxFaulty: 9 } }, profiles });
    await cluster.startWorker();

    const options = { rollout: { maxUnavailable: 3, canary: 0 } };
    const rollouts = await Promise.all([fixture, other].map((each) => startRollout(cluster, each, options)));
    await eventually(() => outages.most() === 3);
    await cluster.kubectlOrThrow('annotate', 'node', ...requested, 'haulout/request=quick');
    await Promise.all(faulty.map((node) => setFault(node, 'True')));
    const repairs = faulty.map(async (node) => {
      const lock = await eventually(async () => (await cluster.gate(node)).lock);
      const run = cluster.run(JSON.parse(lock).workflowId);
      await eventually(async () => (await run.describe()).memo.haulout.phase === 'working', LONG_MS);
      await setFault(node, 'False');
      await run.signal('workCompleted');
    });
    for (const begun of [7, 11, 15]) {
      await eventually(() => outages.order().length >= begun, LONG_MS);
      await cluster.killWorkers();
      await Promise.all([cluster.startWorker(), cluster.startWorker()]);
    }
    await Promise.all(repairs);
    for (const rollout of rollouts) expect((await rollout.result()).counts.done).toBe(6);
    await eventually(() => outages.order().length === all.length && outages.states.at(-1).length === 0, LONG_MS);

    // A faulty node is held at once, whatever the budget. It counts here from its cordon until its release.
    const drained = new Set();
    const disturbed = outages.states.map((down) => {
      for (const { name, cordoned } of down) if (cordoned) drained.add(name);
      return down.filter(({ name }) => drained.has(name) || !faulty.includes(name)).length;
    });
    expect(Math.max(...disturbed)).toBe(3);
    expect(drained.size).toBe(all.length);
  },
  2 * LONG_MS,
);
