import { resource } from '../../activities/clients/kubernetes/resources.js';
import { isReady } from '../../core/base/kubernetes/objects.js';
import { execOnNode } from '../../infra/sandbox/index.js';
import { eventually } from '../support/eventually.js';
import { describeAsRoot, useWorld } from '../support/world.js';

describeAsRoot('on real kubelets', () => {
  const world = useWorld({ sandbox: { nodes: 2 } });

  test('a client of a surged one-replica service always finds a Ready endpoint', async () => {
    const scene = await world.scene({ pool: null });
    const command = ['sh', '-c', 'sleep 2; exec nc -ll -p 8080 -e echo hello'];
    const readinessProbe = { tcpSocket: { port: 8080 }, periodSeconds: 1 };
    const [pod] = await scene.deployment('web', 1, {
      terminationGracePeriodSeconds: 5,
      container: { command, readinessProbe },
    });
    await scene.budget('web', 'web', { minAvailable: 1 });
    await scene.create(resource('v1', 'services'), {
      metadata: { name: 'web' },
      spec: { selector: { app: 'web' }, ports: [{ port: 8080 }] },
    });

    // There is no kube-proxy here, so the client picks an endpoint as kube-proxy would.
    const endpoints = async () => {
      const { items } = await world.api.list(resource('discovery.k8s.io/v1', 'endpointslices'), {
        namespace: scene.namespace,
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
      return [address, (await execOnNode(world.sandbox, 'node-1', ['bash', '-c', script, address])).stdout.trim()];
    };
    await eventually(async () => (await endpoints()).length === 1);

    let record;
    const drained = world
      .execute('drainNode', { node: pod.spec.nodeName, drain: { surge: true } })
      .then((result) => (record = result));
    const calls = [];
    await eventually(async () => {
      calls.push(await call());
      return record !== undefined && (await scene.pods('web')).length === 1;
    });
    await drained;
    calls.push(await call());
    expect(calls.filter(([, reply]) => reply !== 'hello')).toEqual([]);
    expect(new Set(calls.map(([address]) => address)).size).toBeGreaterThan(1);
    expect((await scene.pods('web')).filter(isReady)).toHaveLength(1);
  });
});
