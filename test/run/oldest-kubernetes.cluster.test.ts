import { KUBERNETES } from '../../infra/programs/catalogue.js';
import { describeAsRoot, useCluster } from '../support/cluster.js';
import { HANDLER } from '../support/machine.js';

// Every other test runs on the usual version, which is the newest to be had.
process.env.HAULOUT_SANDBOX_KUBERNETES = KUBERNETES.oldest;

describeAsRoot(`Kubernetes ${KUBERNETES.oldest}`, () => {
  const cluster = useCluster({ sandbox: { nodes: 2 } });

  test('a lifecycle moves pods under a budget, changes containerd and proves the node', async () => {
    const node = 'node-1';
    const { serverVersion } = (await cluster.kubectl('version', '--output', 'json')).json;
    for (const version of [serverVersion.gitVersion, (await cluster.node(node)).status.nodeInfo.kubeletVersion])
      expect(version).toContain(`v${KUBERNETES.oldest}.`);

    const fixture = await cluster.createFixture({ pool: null });
    await cluster.kubectlOrThrow('cordon', 'node-2');
    await fixture.deployment('web', 2);
    await fixture.budget('web', 'web', { minAvailable: 1 });
    await cluster.kubectlOrThrow('uncordon', 'node-2');

    const work = [{ runtime: { handlers: { second: HANDLER } } }];
    const burnIn = { checks: [{ job: { image: cluster.image, command: ['true'] } }] };
    const record = await cluster.execute('maintainNode', { node, reason: 'oldest', work, burnIn });
    expect(record).toMatchObject({ phase: 'released', evicted: { length: 2 }, steps: [{ outcome: 'done' }] });
    expect(await cluster.gate(node)).toMatchObject({ held: false, cordoned: false, lock: null });
    expect((await fixture.running('web', 2)).map(({ spec }) => spec.nodeName)).toEqual(['node-2', 'node-2']);
  }, 400_000);
});
