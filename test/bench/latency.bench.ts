import { useCluster } from '../support/cluster.js';
import { launch } from '../support/command.js';
import { eventually } from '../support/eventually.js';
import { median, report, seconds } from './measure.js';

const cluster = useCluster({ sandbox: { nodes: 1, simulated: true } });

async function medianOf(count, measure) {
  const values = [];
  for (let index = 0; index < count; index++) values.push(await measure());
  return median(values);
}

test('start-up', async () => {
  const bare = [];
  const help = [];
  for (let index = 0; index < 21; index++) {
    bare.push(await seconds(() => launch(process.execPath, ['-e', '0']).ended));
    help.push(await seconds(async () => expect((await cluster.haulout('--help')).stdout).toContain('maintain')));
  }
  report('haulout --help / node -e 0, medians of 21', median(help) / median(bare), 'times', { atMost: 3 });
});

test('a lifecycle on an empty node', async () => {
  const node = await cluster.addNode();
  const lifecycle = () =>
    seconds(async () => {
      const run = await cluster.start('maintainNode', { node, reason: 'benchmark' });
      await run.inPhase('burning-in');
      await run.signal('burnInCompleted', { passed: true });
      expect((await run.result()).phase).toBe('released');
    });
  report('A lifecycle on an empty node, start to result, median of 9', await medianOf(9, lifecycle), 's', {
    atMost: 2,
  });
});

test('a killed worker', async () => {
  const resume = async () => {
    const fixture = await cluster.createFixture();
    const node = await fixture.addNode();
    await fixture.deployment('web');
    await fixture.addNode();
    // The worst moment: in the middle of an activity, which only a missed heartbeat frees.
    const stalled = cluster.proxy.next(
      ({ path }) => path.endsWith('/eviction'),
      () => undefined,
    );
    const run = await cluster.start('drainNode', { node });
    await stalled;
    const took = await seconds(async () => {
      await cluster.killWorkers();
      await cluster.startWorker();
      await eventually(async () => (await fixture.pods('web')).every(({ spec }) => spec.nodeName !== node));
    });
    expect((await run.result()).evicted).toHaveLength(1);
    return took;
  };
  report('From SIGKILL of the only worker until a new one evicts, median of 5', await medianOf(5, resume), 's', {
    atMost: 5,
  });
});

test('a cancellation', async () => {
  const job = { job: { image: cluster.image, command: ['sleep', '3600'] } };
  const budget = (fixture) => fixture.deployment('web').then(() => fixture.budget('web', 'web', { minAvailable: 1 }));
  const waits = [
    ['before the cordon', {}, (fixture) => fixture.barePod('bare')],
    ['the pods to leave', {}, budget],
    ['manual work', { work: ['manual'] }],
    ['the verdict', {}],
    ['the Job', { burnIn: { checks: [job] } }],
  ];
  const times = [];
  for (const [wait, input, fill] of waits) {
    const fixture = await cluster.createFixture();
    const node = await fixture.addNode();
    await fill?.(fixture);
    await fixture.addNode();
    const run = await cluster.start('maintainNode', { node, reason: 'benchmark', ...input });
    await run.when(({ waiting }) => waiting.some((each) => each.for.includes(wait)));
    times.push(await seconds(() => run.cancel().then(() => run.failure())));
    expect((await cluster.gate(node)).lock).toBeNull();
  }
  report(`From a cancel until the run has cleaned up, worst of ${waits.length} waits`, Math.max(...times), 's', {
    atMost: 2,
  });
});
