// Haulout and the real kubectl drain, on the same pods.
import * as r from '../../activities/clients/kubernetes/resources.js';
import { SCRATCH, useDrains } from '../support/drains.js';
import { eventually } from '../support/eventually.js';
import { useWorld } from '../support/world.js';

const world = useWorld();
const { stage, removals } = useDrains(world);

const DONE = { restartPolicy: 'Never', container: { command: ['true'] } };
// The garbage collector leaves a pod alone whose owner is of a kind that it cannot look up.
const ownedBy = (kind, more) => ({
  ownerReferences: [
    { apiVersion: 'example.test/v1', kind, name: 'gone', uid: crypto.randomUUID(), controller: true, ...more },
  ],
});

const ORPHAN = {
  ownerReferences: [ownedBy('Keeper', { controller: false }), ownedBy('DaemonSet', { apiVersion: 'apps/v1' })].flatMap(
    ({ ownerReferences }) => ownerReferences,
  ),
};

const KINDS = {
  deployment: (scene, name) => scene.deployment(name),
  stateful: (scene, name) => scene.statefulSet(name),
  scratch: (scene, name) => scene.deployment(name, 1, SCRATCH),
  critical: (scene, name) => scene.deployment(name, 1, { priorityClassName: 'system-node-critical' }),
  daemon: (scene, name, node) =>
    scene.daemonSet(name, 1, { ...SCRATCH, nodeSelector: { 'kubernetes.io/hostname': node } }),
  'custom-daemon': (scene, name) => scene.barePod(name, ownedBy('DaemonSet')),
  orphan: (scene, name) => scene.barePod(name, ORPHAN),
  'orphan-done': (scene, name) => scene.barePod(name, { ...ORPHAN, ...DONE }),
  operator: (scene, name) => scene.barePod(name, ownedBy('Database')),
  'not-controlled': (scene, name) => scene.barePod(name, ownedBy('Database', { controller: false })),
  bare: (scene, name) => scene.barePod(name),
  'bare-scratch': (scene, name) => scene.barePod(name, SCRATCH),
  succeeded: (scene, name) => scene.barePod(name, { ...DONE, ...SCRATCH }),
  failed: (scene, name) => scene.barePod(name, { ...DONE, container: { command: ['false'] } }),
  static: (scene, name, node) =>
    scene.barePod(name, { nodeName: node, annotations: { 'kubernetes.io/config.mirror': 'x' }, ...SCRATCH }),
  job: async (scene, name) => {
    const template = scene.template(name, { restartPolicy: 'Never', container: { command: ['sleep', '3600'] } });
    await scene.create(r.JOBS, { metadata: { name }, spec: { template } });
    await scene.running(name, 1);
  },
};

test('for every kind of pod and every set of flags, they agree on evict, skip or refuse', async () => {
  const { scene, node } = await stage((scene, node) =>
    Promise.all(Object.entries(KINDS).map(([name, make]) => make(scene, name, node))),
  );
  await eventually(async () => (await scene.pods()).filter(({ status }) => status.phase !== 'Running').length === 3);
  const pods = await scene.pods();
  expect(pods).toHaveLength(Object.keys(KINDS).length);

  const seen = new Set();
  for (const flags of [
    ['--ignore-daemonsets=false'],
    ['--ignore-daemonsets'],
    ['--ignore-daemonsets', '--force'],
    ['--ignore-daemonsets', '--delete-emptydir-data'],
    ['--ignore-daemonsets=true', '--force=true', '--delete-emptydir-data=true'],
    ['--ignore-daemonsets', '--force=false', '--pod-selector', 'app in (bare,stateful,daemon)'],
  ]) {
    const { json: plan } = await world.haulout('drain', node, '--dry-run', '--json', ...flags);
    const kubectl = (...more) => world.kubectl('drain', node, '--dry-run=client', ...flags, ...more);
    // kubectl evicts nothing once it refuses anything, so it is asked again without those pods.
    const refusals = (await kubectl()).stderr
      .split('\n')
      .filter((line) => line.includes('cannot delete'))
      .join(' ');
    const refused = pods.filter(({ metadata }) => new RegExp(`/${metadata.name}(?![\\w-])`).test(refusals));
    const selector = [
      flags.at(-2) === '--pod-selector' && flags.at(-1),
      ...refused.map(({ metadata }) => `app!=${metadata.labels.app}`),
    ];
    const rest = await kubectl('--pod-selector', selector.filter(Boolean).join());
    expect(rest).toMatchObject({ code: 0 });

    for (const pod of pods) {
      const name = `${scene.namespace}/${pod.metadata.name}`;
      const theirs = refused.includes(pod)
        ? 'refuse'
        : rest.stdout.includes(`evicting pod ${name} `)
          ? 'evict'
          : 'skip';
      const listed = ['evict', 'skip'].find((list) => plan[list].some((entry) => entry.pod === name));
      const ours = plan.blockers.some(({ object }) => object === name) ? 'refuse' : listed;
      expect([flags, name, ours]).toEqual([flags, name, theirs]);
      seen.add(theirs);
    }
  }
  expect([...seen].sort()).toEqual(['evict', 'refuse', 'skip']);
});

test("kubectl's flags reach the evictions, and the hint names the cluster in use", async () => {
  const { scene, node } = await stage(async (scene) => {
    await scene.barePod('chosen', SCRATCH);
    await scene.deployment('other');
  });
  const { kubeconfig } = world.proxy;
  const flags = [
    '--force',
    '--delete-emptydir-data',
    '--ignore-daemonsets',
    '--grace-period=7',
    '--pod-selector=app=chosen',
    '--timeout=0s',
  ];
  const cluster = ['--kubeconfig', kubeconfig, '--context', world.api.context];
  const { code, stdout } = await world.launch(['drain', node, ...flags, ...cluster], {
    env: { KUBECONFIG: '/nowhere' },
  }).ended;
  expect([code, removals(scene)]).toMatchObject([0, [{ pod: 'chosen', options: { gracePeriodSeconds: 7 } }]]);
  expect(stdout).toContain(`kubectl ${cluster.join(' ')} uncordon ${node}`);
});
