import { budgetWorkflowId } from '../../core/budget/state.js';
import { eventually } from '../support/eventually.js';
import { newMonitor } from '../support/monitor.js';
import { unique } from '../support/workloads.js';
import { useWorld } from '../support/world.js';

const world = useWorld({ worker: false });
const eventsOf = async (run) => (await run.fetchHistory()).events;
const isOf = (identity, { child }) => identity.startsWith(`${child.pid}@`);

describe('several workers', () => {
  afterEach(() => world.killWorkers());

  /** The activity with which a run waits, once this worker has it. */
  const heldBy = (run, worker) =>
    eventually(async () =>
      (await run.describe()).raw.pendingActivities.find(
        ({ lastStartedTime, lastWorkerIdentity }) => lastStartedTime && isOf(lastWorkerIdentity, worker),
      ),
    );

  test('share the runs', async () => {
    const workers = await Promise.all([world.startWorker(), world.startWorker()]);
    const nodes = await Promise.all([1, 2, 3, 4].map(() => world.addNode()));
    const identities = [];
    await eventually(async () => {
      const runs = await Promise.all(nodes.map((node) => world.start('holdNode', { node, reason: 'fan' })));
      await Promise.all(runs.map((run) => run.result()));
      const events = (await Promise.all(runs.map(eventsOf))).flat();
      identities.push(...events.flatMap((event) => event.activityTaskCompletedEventAttributes?.identity ?? []));
      return workers.every((worker) => identities.some((identity) => isOf(identity, worker)));
    });
  });

  test('on SIGTERM one gives its work back itself, so that no time-out has to pass', async () => {
    const leaving = await world.startWorker();
    const nodes = await Promise.all([1, 2, 3].map(() => world.addNode()));
    const runs = await Promise.all(nodes.map((node) => world.start('maintainNode', { node, reason: 'fan' })));
    for (const run of runs) await run.when(({ waiting }) => waiting.some(({ send }) => send));
    for (const run of runs) await heldBy(run, leaving);
    const staying = await world.startWorker();

    leaving.child.kill('SIGTERM');
    expect((await leaving.ended).code).toBe(0);
    for (const run of runs) {
      const { lastFailure } = await heldBy(run, staying);
      expect(lastFailure.timeoutFailureInfo).toBeNull();
      expect(JSON.stringify(lastFailure)).toMatch(/shut ?down|shutting down/i);
      await run.signal('burnInCompleted', { passed: true });
      expect((await run.result()).phase).toBe('released');
    }
    expect(leaving.output.stderr).not.toMatch(/WARN|ERROR/);
  });

  test('on SIGKILL its work comes back when its heartbeat is missed', async () => {
    const dying = await world.startWorker();
    const scene = await world.scene();
    const node = await scene.addNode();
    await scene.barePod('lone');
    const run = await world.start('drainNode', { node });
    await run.blockedBy('Unmanaged');
    await heldBy(run, dying);
    await world.killWorkers();
    const { lastFailure } = await heldBy(run, await world.startWorker());
    expect(lastFailure.message).toMatch(/heartbeat timeout/i);
  });
});

describe('two clusters on one Temporal', () => {
  const other = useWorld({ worker: false, sandbox: { nodes: 1, simulated: true } });
  const clusters = [world, other];

  test('keep their runs, their singletons and their figures apart, though their nodes have one name', async () => {
    other.env.TEMPORAL_ADDRESS = world.env.TEMPORAL_ADDRESS;
    const node = unique('twin');
    const monitors = await Promise.all(clusters.map(newMonitor));
    const inBoth = (act) => Promise.all(clusters.map(act));
    const json = async (cluster, ...args) => (await cluster.haulout(...args, '--json')).json;
    await inBoth((cluster, index) => cluster.startWorker(monitors[index].env));
    await inBoth((cluster) => cluster.addNode({ name: node }));

    // As a trigger starts them, so that each asks its cluster's budget.
    const runs = await inBoth((cluster) => {
      cluster.configure({ budget: { maxUnavailable: '100%' } });
      const args = [
        { node, reason: cluster.taskQueue },
        { slot: 'before-hold', trigger: 'twins' },
      ];
      return world.start('maintainNode', undefined, { taskQueue: cluster.taskQueue, args });
    });
    for (const run of runs) await run.when(({ waiting }) => waiting.some(({ send }) => send));
    const queueOf = async (workflowId) => (await world.run(workflowId).describe()).taskQueue;
    const queues = clusters.map(({ taskQueue }) => taskQueue);
    expect(await inBoth(({ taskQueue }) => queueOf(budgetWorkflowId(taskQueue)))).toEqual(queues);
    const reconcilers = await inBoth((cluster) => json(cluster, 'isolation', 'disable'));
    expect(await Promise.all(reconcilers.map(({ workflowId }) => queueOf(workflowId)))).toEqual(queues);
    expect((await json(other, 'isolation', 'status')).reconcilers).toMatchObject([
      { workflowId: reconcilers[1].workflowId },
    ]);

    const statuses = await inBoth((cluster) => json(cluster, 'node', 'status', node));
    expect(statuses.map(({ run }) => run.workflowId)).toEqual(runs.map(({ workflowId }) => workflowId));
    await other.haulout('burn-in', 'pass', node);
    await runs[1].result();
    expect(await inBoth(async (cluster) => (await cluster.gate(node)).held)).toEqual([true, false]);
    expect(await inBoth((cluster) => json(cluster, 'report', node))).toMatchObject([
      { reason: queues[0], phase: 'burning-in' },
      { reason: queues[1], phase: 'released' },
    ]);
    const burningIn = () => inBoth(async (_, index) => (await monitors[index].samples())['runs{phase="burning-in"}']);
    await eventually(async () => (await burningIn()).join() === '1,0');

    const env = { HAULOUT_TASK_QUEUE: world.taskQueue };
    const astray = await other.launch(['node', 'release', node, '--json'], { env }).ended;
    expect(astray.json.error.type).toBe('WrongCluster');
    expect((await world.gate(node)).held).toBe(true);
  });
});
