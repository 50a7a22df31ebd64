import { KUBERNETES } from '../../infra/programs/catalogue.js';
import { HANDLER } from '../support/machine.js';
import { describeAsRoot, useWorld } from '../support/world.js';

// Every other test runs on the usual version, which is the newest to be had.
process.env.HAULOUT_SANDBOX_KUBERNETES = KUBERNETES.oldest;

describeAsRoot(`Kubernetes ${KUBERNETES.oldest}`, () => {
  const world = useWorld({ sandbox: { nodes: 2 } });

  test('a lifecycle moves pods under a budget, changes containerd and proves the node', async () => {
    const node = 'node-1';
    const { serverVersion } = (await world.kubectl('version', '--output', 'json')).json;
    for (const version of [serverVersion.gitVersion, (await world.node(node)).status.nodeInfo.kubeletVersion])
      expect(version).toContain(`v${KUBERNETES.oldest}.`);

    const scene = await world.scene({ pool: null });
    await world.meddle('cordon', 'node-2');
    await scene.deployment('web', 2);
    await scene.budget('web', 'web', { minAvailable: 1 });
    await world.meddle('uncordon', 'node-2');

    const work = [{ runtime: { handlers: { second: HANDLER } } }];
    const burnIn = { checks: [{ job: { image: world.image, command: ['true'] } }] };
    const record = await world.execute('maintainNode', { node, reason: 'oldest', work, burnIn });
    expect(record).toMatchObject({ phase: 'released', evicted: { length: 2 }, steps: [{ outcome: 'done' }] });
    expect(await world.gate(node)).toMatchObject({ held: false, cordoned: false, lock: null });
    expect((await scene.running('web', 2)).map(({ spec }) => spec.nodeName)).toEqual(['node-2', 'node-2']);
  }, 400_000);
});
