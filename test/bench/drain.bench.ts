import { packagePath } from '../../activities/clients/files/package.js';
import { DEPLOYMENTS, PODS } from '../../activities/clients/kubernetes/resources.js';
import { describeAsRoot, useCluster } from '../support/cluster.js';
import { launch } from '../support/command.js';
import { eventually } from '../support/eventually.js';
import { median, report, seconds } from './measure.js';

const CASES = [
  { name: '6 pods, maxUnavailable: 1', pods: 6, budget: true, rounds: 5, faster: 3, slower: 1.3 },
  { name: '40 pods, no budget', pods: 40, rounds: 5, faster: 1.2, slower: 1.15 },
  { name: '6 pods Ready after 10 s, maxUnavailable: 1', pods: 6, budget: true, readyAfter: 10, rounds: 1 },
];

describeAsRoot('whole commands, in turn, on real kubelets', () => {
  const cluster = useCluster({ sandbox: { nodes: 2 }, worker: false });
  const TOOLS = {
    haulout: (node, env) => cluster.launch(['drain', node], { env }),
    kubectl: (node, env) => launch('kubectl', ['--cache-dir', cluster.folder, 'drain', node], { env }),
    floor: (node, env) =>
      launch(process.execPath, [
        packagePath('test/bench/drain-floor.mjs'),
        '--node',
        node,
        '--kubeconfig',
        env.KUBECONFIG,
      ]),
  };

  test.each(CASES)('$name', async ({ name, pods, budget, readyAfter, rounds, faster, slower }) => {
    let [from, to] = cluster.sandbox.nodes;
    const fixture = await cluster.createFixture({ pool: null });
    const readinessProbe = readyAfter && {
      exec: { command: ['true'] },
      initialDelaySeconds: readyAfter,
      periodSeconds: 1,
    };
    await cluster.kubectlOrThrow('cordon', to);
    await fixture.deployment('web', pods, { container: { readinessProbe } });
    if (budget) await fixture.budget('web', 'web', { maxUnavailable: 1 });

    /** The pods go back and forth, so that each drain starts from the same state. */
    async function drain(tool, env) {
      await cluster.kubectlOrThrow('uncordon', to);
      const took = await seconds(async () => expect(await TOOLS[tool](from, env).ended).toMatchObject({ code: 0 }));
      expect((await cluster.api.list(PODS, { fieldSelector: `spec.nodeName=${from}` })).items).toEqual([]);
      await fixture.running('web', pods);
      [from, to] = [to, from];
      return took;
    }

    const direct = { ...cluster.env, KUBECONFIG: cluster.sandbox.env.KUBECONFIG };
    const times = { haulout: [], kubectl: [], floor: [] };
    await cluster.startWorker(direct);
    for (let round = 0; round < rounds; round++) {
      for (const tool of Object.keys(TOOLS)) times[tool].push(await drain(tool, direct));
    }
    await cluster.killWorkers('SIGTERM');
    const [haulout, kubectl, floor] = Object.values(times).map(median);
    for (const tool of Object.keys(TOOLS)) report(`${name}: ${tool}, median of ${rounds}`, median(times[tool]), 's');
    report(`${name}: kubectl / floor`, kubectl / floor, 'times');
    report(`${name}: kubectl / haulout`, kubectl / haulout, 'times', { atLeast: faster });
    report(`${name}: haulout / floor`, haulout / floor, 'times', { atMost: slower });

    // Counted in a round of their own, since the proxy would add to the times.
    await cluster.startWorker();
    for (const tool of readyAfter ? [] : Object.keys(TOOLS)) {
      const before = cluster.proxy.requests.length;
      await drain(tool, cluster.env);
      report(`${name}: ${tool}, API requests`, cluster.proxy.requests.length - before, '');
    }
    await cluster.killWorkers('SIGTERM');
    await fixture.remove(DEPLOYMENTS, 'web');
    await eventually(async () => (await cluster.api.list(PODS, { namespace: fixture.namespace })).items.length === 0);
    await cluster.kubectlOrThrow('uncordon', from, to);
  });
});
