import * as r from '../../activities/clients/kubernetes/resources.js';
import { useCluster } from '../support/cluster.js';
import { useDrains } from '../support/drains.js';
import { eventually } from '../support/eventually.js';

const cluster = useCluster();
const { setUpDrain, preview, removals } = useDrains(cluster);

const single = () =>
  setUpDrain(async (fixture) => {
    await fixture.deployment('web');
    await fixture.budget('web', 'web', { minAvailable: 1 });
  });
const replicas = async (fixture) => (await fixture.get(r.DEPLOYMENTS, 'web')).spec.replicas;
const marks = async (fixture) =>
  JSON.stringify((await fixture.get(r.DEPLOYMENTS, 'web')).metadata).match(/haulout\/[\w-]+/g);

/** A drain whose extra replica cannot start, so that it stays in the middle of its surge. */
async function midSurge() {
  const setup = await single();
  void cluster.proxy.next(
    ({ method, path }) => method === 'PATCH' && path.includes('/deployments/'),
    (_, { pass }) => cluster.kubectlOrThrow('cordon', setup.fixture.spare).then(pass),
  );
  const run = await setup.drain({ surge: true });
  await eventually(async () => (await replicas(setup.fixture)) === 2);
  return { ...setup, run };
}

test('the extra replica is Ready elsewhere first, and the count is restored, also after a crash', async () => {
  const { fixture, node, run } = await midSurge();
  await cluster.killWorkers();
  await cluster.startWorker();
  expect(removals(fixture).filter(({ status }) => status < 300)).toEqual([]);
  await cluster.kubectlOrThrow('uncordon', fixture.spare);
  expect(await run.result()).toMatchObject({
    evicted: [{}],
    waivers: [],
    notes: [expect.stringContaining('from 1 to 2')],
  });
  expect([await replicas(fixture), await marks(fixture)]).toEqual([1, null]);
  expect((await fixture.running('web', 1))[0].spec.nodeName).not.toBe(node);
});

test('the plan says that a surge will open the budget', async () => {
  const { node } = await single();
  expect((await preview(node)).code).toBe(1);
  expect(await preview(node, { surge: true })).toMatchObject({
    code: 0,
    json: { blockers: [{ message: expect.stringContaining('from 1 to 2') }] },
  });
});

test('a cancel restores the count', async () => {
  const { fixture, run } = await midSurge();
  await run.cancel();
  await run.failure();
  expect([await replicas(fixture), await marks(fixture)]).toEqual([1, null]);
});

test('the next run restores what a terminated one left', async () => {
  const { fixture, run, drain } = await midSurge();
  await run.terminate();
  await (await drain()).blockedBy('NoRoom');
  expect([await replicas(fixture), await marks(fixture)]).toEqual([1, null]);
});

test.each([[[5]], [[5, 2]]])("someone's own count stands: %j", async (counts) => {
  const { fixture, run } = await midSurge();
  for (const count of counts)
    await cluster.kubectlOrThrow('-n', fixture.namespace, 'scale', 'deployment/web', `--replicas=${count}`);
  await run.cancel();
  await run.failure();
  expect([await replicas(fixture), await marks(fixture)]).toEqual([counts.at(-1), null]);
});

test.each([
  [
    'HorizontalPodAutoscaler web',
    (fixture) => {
      const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
      return fixture.create(r.AUTOSCALERS, { metadata: { name: 'web' }, spec: { scaleTargetRef, maxReplicas: 3 } });
    },
  ],
  [
    'GitOps',
    (fixture) =>
      fixture.patch(r.DEPLOYMENTS, 'web', { metadata: { annotations: { 'argocd.argoproj.io/tracking-id': 'app' } } }),
  ],
])('a count that another owns is left alone, and the blocker says so: %s', async (owner, claim) => {
  const { fixture, drain } = await single();
  await claim(fixture);
  const run = await drain({ surge: true });
  await run.when(({ notes, blockers }) => notes.length > 0 && blockers[0]?.message.includes(owner) === true);
  expect([await replicas(fixture), await marks(fixture)]).toEqual([1, null]);
});

test('two drains that need the same Deployment surged both finish', async () => {
  const { fixture, node } = await single();
  await cluster.kubectlOrThrow('cordon', node);
  await fixture.patch(r.DEPLOYMENTS, 'web', { spec: { replicas: 2 } });
  await fixture.patch(r.BUDGETS, 'web', { spec: { minAvailable: 2 } });
  await fixture.running('web', 2);
  await fixture.addNode();
  const records = await Promise.all(
    [node, fixture.spare].map((name) => cluster.execute('drainNode', { node: name, drain: { surge: true } })),
  );
  expect(records).toMatchObject([
    { phase: 'drained', waivers: [] },
    { phase: 'drained', waivers: [] },
  ]);
  expect([await replicas(fixture), await marks(fixture)]).toEqual([2, null]);
});
