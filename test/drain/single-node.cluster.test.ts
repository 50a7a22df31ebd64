import { useCluster } from '../support/cluster.js';
import { useDrains } from '../support/drains.js';

const cluster = useCluster({ sandbox: { nodes: 1, simulated: true } });
const { preview } = useDrains(cluster);

test('on a single-node cluster the blocker says when DNS returns, and one rule drains it', async () => {
  const fixture = await cluster.createFixture({ pool: null });
  await fixture.deployment('coredns', 2, {
    labels: { 'k8s-app': 'kube-dns' },
    volumes: [{ name: 'tmp', emptyDir: {} }],
  });
  await fixture.deployment('web');
  await fixture.budget('web', 'web', { minAvailable: 1 });

  const { code, json } = await preview('node-1');
  expect([code, json.blockers.find(({ type }) => type === 'LastDnsReplica').message]).toEqual([
    1,
    expect.stringContaining('DNS returns only after the uncordon and the release'),
  ]);

  const rules = [{ name: 'single-node', waive: ['NoRoom', 'LastDnsReplica', 'EmptyDir', 'DisruptionBudget'] }];
  const burnIn = { checks: [{ job: { image: cluster.image, command: ['true'] } }] };
  const record = await cluster.execute('maintainNode', {
    node: 'node-1',
    reason: 'only node',
    drain: { rules },
    burnIn,
  });
  expect(record.evicted).toHaveLength(3);
  expect(new Set(record.waivers.map(({ by, blocker }) => `${by} ${blocker}`))).toEqual(
    new Set(rules[0].waive.map((type) => `rule:single-node ${type}`)),
  );
  expect(await fixture.running('coredns', 2)).toHaveLength(2);
});
