import * as r from '../../activities/clients/kubernetes/resources.js';
import { useDrains } from '../support/drains.js';
import { eventually } from '../support/eventually.js';
import { useWorld } from '../support/world.js';

const world = useWorld();
const { stage, preview, removals } = useDrains(world);

const single = () =>
  stage(async (scene) => {
    await scene.deployment('web');
    await scene.budget('web', 'web', { minAvailable: 1 });
  });
const replicas = async (scene) => (await scene.get(r.DEPLOYMENTS, 'web')).spec.replicas;
const marks = async (scene) =>
  JSON.stringify((await scene.get(r.DEPLOYMENTS, 'web')).metadata).match(/haulout\/[\w-]+/g);

/** A drain whose extra replica cannot start, so that it stays in the middle of its surge. */
async function midSurge() {
  const staged = await single();
  void world.proxy.next(
    ({ method, path }) => method === 'PATCH' && path.includes('/deployments/'),
    (_, { pass }) => world.meddle('cordon', staged.scene.spare).then(pass),
  );
  const run = await staged.drain({ surge: true });
  await eventually(async () => (await replicas(staged.scene)) === 2);
  return { ...staged, run };
}

test('the extra replica is Ready elsewhere first, and the count is restored, also after a crash', async () => {
  const { scene, node, run } = await midSurge();
  await world.killWorkers();
  await world.startWorker();
  expect(removals(scene).filter(({ status }) => status < 300)).toEqual([]);
  await world.meddle('uncordon', scene.spare);
  expect(await run.result()).toMatchObject({
    evicted: [{}],
    waivers: [],
    notes: [expect.stringContaining('from 1 to 2')],
  });
  expect([await replicas(scene), await marks(scene)]).toEqual([1, null]);
  expect((await scene.running('web', 1))[0].spec.nodeName).not.toBe(node);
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
  const { scene, run } = await midSurge();
  await run.cancel();
  await run.failure();
  expect([await replicas(scene), await marks(scene)]).toEqual([1, null]);
});

test('the next run restores what a terminated one left', async () => {
  const { scene, run, drain } = await midSurge();
  await run.terminate();
  await (await drain()).blockedBy('NoRoom');
  expect([await replicas(scene), await marks(scene)]).toEqual([1, null]);
});

test.each([[[5]], [[5, 2]]])("someone's own count stands: %j", async (counts) => {
  const { scene, run } = await midSurge();
  for (const count of counts)
    await world.meddle('-n', scene.namespace, 'scale', 'deployment/web', `--replicas=${count}`);
  await run.cancel();
  await run.failure();
  expect([await replicas(scene), await marks(scene)]).toEqual([counts.at(-1), null]);
});

test.each([
  [
    'HorizontalPodAutoscaler web',
    (scene) => {
      const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
      return scene.create(r.AUTOSCALERS, { metadata: { name: 'web' }, spec: { scaleTargetRef, maxReplicas: 3 } });
    },
  ],
  [
    'GitOps',
    (scene) =>
      scene.patch(r.DEPLOYMENTS, 'web', { metadata: { annotations: { 'argocd.argoproj.io/tracking-id': 'app' } } }),
  ],
])('a count that another owns is left alone, and the blocker says so: %s', async (owner, claim) => {
  const { scene, drain } = await single();
  await claim(scene);
  const run = await drain({ surge: true });
  await run.when(({ notes, blockers }) => notes.length > 0 && blockers[0]?.message.includes(owner) === true);
  expect([await replicas(scene), await marks(scene)]).toEqual([1, null]);
});

test('two drains that need the same Deployment surged both finish', async () => {
  const { scene, node } = await single();
  await world.meddle('cordon', node);
  await scene.patch(r.DEPLOYMENTS, 'web', { spec: { replicas: 2 } });
  await scene.patch(r.BUDGETS, 'web', { spec: { minAvailable: 2 } });
  await scene.running('web', 2);
  await scene.addNode();
  const records = await Promise.all(
    [node, scene.spare].map((name) => world.execute('drainNode', { node: name, drain: { surge: true } })),
  );
  expect(records).toMatchObject([
    { phase: 'drained', waivers: [] },
    { phase: 'drained', waivers: [] },
  ]);
  expect([await replicas(scene), await marks(scene)]).toEqual([2, null]);
});
