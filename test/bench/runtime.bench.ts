import { describeAsRoot, useCluster } from '../support/cluster.js';
import { HANDLER, shellOn } from '../support/machine.js';
import { median, report, seconds } from './measure.js';

const ROUNDS = 5;

describeAsRoot('runtime', () => {
  const cluster = useCluster({ sandbox: { nodes: 1 } });
  const node = 'node-1';

  test("an apply against containerd's own restart", async () => {
    const restarts = [];
    const applies = [];
    // Each side starts from a node that has just run a pod, so that neither pays for the other's restart.
    const settle = () => cluster.execute('checkRuntime', { node });
    for (let round = 0; round < ROUNDS; round++) {
      await settle();
      restarts.push(await seconds(() => shellOn(cluster, node)('systemctl restart containerd')));
      await settle();
      const runtime = { handlers: { [`round-${round}`]: HANDLER } };
      const apply = async () => {
        const { steps } = await cluster.execute('applyRuntime', { node, runtime });
        expect(steps[0].details.restarted).toBe(true);
      };
      applies.push(await seconds(apply));
    }
    report(`systemctl restart containerd, median of ${ROUNDS}`, median(restarts), 's');
    report(`applyRuntime, from its start to its result, median of ${ROUNDS}`, median(applies), 's');
    report('An apply beyond the restart', median(applies) - median(restarts), 's', { atMost: 5 });
  });
});
