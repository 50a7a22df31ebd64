import { useDrains } from '../support/drains.js';
import { useWorld } from '../support/world.js';

const world = useWorld({ sandbox: { nodes: 1, simulated: true } });
const { preview } = useDrains(world);

test('a single-node cluster is told when DNS returns, and one rule drains it', async () => {
  const scene = await world.scene({ pool: null });
  await scene.deployment('coredns', 2, { labels: { 'k8s-app': 'kube-dns' }, volumes: [{ name: 'tmp', emptyDir: {} }] });
  await scene.deployment('web');
  await scene.budget('web', 'web', { minAvailable: 1 });

  const { code, json } = await preview('node-1');
  expect([code, json.blockers.find(({ type }) => type === 'LastDnsReplica').message]).toEqual([
    1,
    expect.stringContaining('DNS returns only after the uncordon and the release'),
  ]);

  const rules = [{ name: 'single-node', waive: ['NoRoom', 'LastDnsReplica', 'EmptyDir', 'DisruptionBudget'] }];
  const burnIn = { checks: [{ job: { image: world.image, command: ['true'] } }] };
  const record = await world.execute('maintainNode', { node: 'node-1', reason: 'only node', drain: { rules }, burnIn });
  expect(record.evicted).toHaveLength(3);
  expect(new Set(record.waivers.map(({ by, blocker }) => `${by} ${blocker}`))).toEqual(
    new Set(rules[0].waive.map((type) => `rule:single-node ${type}`)),
  );
  expect(await scene.running('coredns', 2)).toHaveLength(2);
});
