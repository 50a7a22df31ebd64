import { resource } from '../../activities/clients/kubernetes/resources.js';
import { isReady } from '../../core/base/kubernetes/objects.js';
import { execOnNode } from '../../infra/sandbox/index.js';
import { describeAsRoot, useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';

describeAsRoot('on real kubelets', () => {
  const cluster = useCluster({ sandbox: { nodes: 2 } });

  test('a client of a surged one-replica service always finds a Ready endpoint', async () => {
    const fixture = await cluster.createFixture({ pool: null });
    const command = ['sh', '-c', 'sleep 2; exec nc -ll -p 8080 -e echo hello'];
    const readinessProbe = { tcpSocket: { port: 8080 }, periodSeconds: 1 };
    const [pod] = await fixture.deployment('web', 1, {
      terminationGracePeriodSeconds: 5,
      container: { command, readinessProbe },
    });
    await fixture.budget('web', 'web', { minAvailable: 1 });
    await fixture.create(resource('v1', 'services'), {
      metadata: { name: 'web' },
      spec: { selector: { app: 'web' }, ports: [{ port: 8080 }] },
    });

    // There is no kube-proxy here, so the client picks an endpoint as kube-proxy would.
    const endpoints = async () => {
      const { items } = await cluster.api.list(resource('discovery.k8s.io/v1', 'endpointslices'), {
        namespace: fixture.namespace,
      });
      return items
        .flatMap((slice) => slice.endpoints ?? [])
        .filter(({ conditions }) => conditions.ready)
        .map(({ addresses }) => addresses[0]);
    };
    const call = async () => {
      const [address] = await endpoints();
      if (!address) return ['none', 'no Ready endpoint'];
      const script = 'exec 3<>"/dev/tcp/$0/8080" && cat <&3';
      return [address, (await execOnNode(cluster.sandbox, 'node-1', ['bash', '-c', script, address])).stdout.trim()];
    };
    await eventually(async () => (await endpoints()).length === 1);

    let record;
    const drained = cluster
      .execute('drainNode', { node: pod.spec.nodeName, drain: { surge: true } })
      .then((result) => (record = result));
    const calls = [];
    await eventually(async () => {
      calls.push(await call());
      return record !== undefined && (await fixture.pods('web')).length === 1;
    });
    await drained;
    calls.push(await call());
    expect(calls.filter(([, reply]) => reply !== 'hello')).toEqual([]);
    expect(new Set(calls.map(([address]) => address)).size).toBeGreaterThan(1);
    expect((await fixture.pods('web')).filter(isReady)).toHaveLength(1);
  });
});
