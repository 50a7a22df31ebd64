import { describeAsRoot, useCluster } from '../support/cluster.js';
import { startRollout, statesOf } from '../support/fleet.js';
import { DROP_IN, HANDLER, shellOn } from '../support/machine.js';

describeAsRoot('rollouts on real nodes', () => {
  const cluster = useCluster({ sandbox: { nodes: 2 } });
  const nodes = ['node-1', 'node-2'];
  const start = (input) => startRollout(cluster, {}, { selector: undefined, nodes, ...input });
  const footprint = async (node) => [
    await shellOn(cluster, node)(`pidof containerd; cat ${DROP_IN} 2>&1; true`),
    (await cluster.node(node)).metadata.annotations,
  ];

  test('a bad runtime change stops at the canary, and no other node is touched', async () => {
    const before = await footprint('node-2');
    await shellOn(cluster, 'node-1')('printf "#!/bin/sh\\nexit 1\\n" > /etc/broken && chmod +x /etc/broken');
    const work = [{ runtime: { handlers: { broken: { ...HANDLER, binary: '/etc/broken' } } } }];
    const rollout = await start({
      work,
      burnIn: { timeout: '15s', checks: [{ ready: {} }] },
      rollout: { maxUnavailable: 2 },
    });
    const {
      nodes: [canary],
    } = await rollout.inPhase('paused');
    expect(canary).toMatchObject({ node: 'node-1', state: 'failed', cause: { type: 'BurnInFailed' } });
    expect((await cluster.gate('node-1')).held).toBe(true);
    await rollout.signal('stop');
    expect(statesOf(await rollout.result())['node-2']).toBe('pending');
    expect(await footprint('node-2')).toEqual(before);
    await cluster.execute('releaseNode', { node: 'node-1' });
  });

  test('a registry change alone reaches every node, with no hold and no drain', async () => {
    const fixture = await cluster.createFixture({ pool: null });
    const pod = await fixture.barePod('lone');
    const registry = { mirrors: { 'docker.io': ['https://mirror.example.test'] } };
    const rollout = await start({ registry, burnIn: undefined, reason: undefined });
    expect((await rollout.result()).counts.done).toBe(2);
    for (const node of nodes) {
      expect(await shellOn(cluster, node)('cat /etc/containerd/certs.d/docker.io/hosts.toml')).toContain(
        'mirror.example.test',
      );
    }
    expect((await cluster.gate('node-2')).verified).toBeNull();
    expect((await fixture.pods('lone'))[0].metadata.uid).toBe(pod.metadata.uid);
  });
});
