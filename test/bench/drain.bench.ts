import { packagePath } from '../../activities/clients/files/package.js';
import { DEPLOYMENTS, PODS } from '../../activities/clients/kubernetes/resources.js';
import { launch } from '../support/command.js';
import { eventually } from '../support/eventually.js';
import { describeAsRoot, useWorld } from '../support/world.js';
import { median, report, seconds } from './figures.js';

const CASES = [
  { name: '6 pods, maxUnavailable: 1', pods: 6, budget: true, rounds: 5, faster: 3, slower: 1.3 },
  { name: '40 pods, no budget', pods: 40, rounds: 5, faster: 1.2, slower: 1.15 },
  { name: '6 pods Ready after 10 s, maxUnavailable: 1', pods: 6, budget: true, readyAfter: 10, rounds: 1 },
];

describeAsRoot('whole commands, in turn, on real kubelets', () => {
  const world = useWorld({ sandbox: { nodes: 2 }, worker: false });
  const TOOLS = {
    haulout: (node, env) => world.launch(['drain', node], { env }),
    kubectl: (node, env) => launch('kubectl', ['--cache-dir', world.folder, 'drain', node], { env }),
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
    let [from, to] = world.sandbox.nodes;
    const scene = await world.scene({ pool: null });
    const readinessProbe = readyAfter && {
      exec: { command: ['true'] },
      initialDelaySeconds: readyAfter,
      periodSeconds: 1,
    };
    await world.meddle('cordon', to);
    await scene.deployment('web', pods, { container: { readinessProbe } });
    if (budget) await scene.budget('web', 'web', { maxUnavailable: 1 });

    /** The pods go back and forth, so that each drain starts from the same state. */
    async function drain(tool, env) {
      await world.meddle('uncordon', to);
      const took = await seconds(async () => expect(await TOOLS[tool](from, env).ended).toMatchObject({ code: 0 }));
      expect((await world.api.list(PODS, { fieldSelector: `spec.nodeName=${from}` })).items).toEqual([]);
      await scene.running('web', pods);
      [from, to] = [to, from];
      return took;
    }

    const direct = { ...world.env, KUBECONFIG: world.sandbox.env.KUBECONFIG };
    const times = { haulout: [], kubectl: [], floor: [] };
    await world.startWorker(direct);
    for (let round = 0; round < rounds; round++) {
      for (const tool of Object.keys(TOOLS)) times[tool].push(await drain(tool, direct));
    }
    await world.killWorkers('SIGTERM');
    const [haulout, kubectl, floor] = Object.values(times).map(median);
    for (const tool of Object.keys(TOOLS)) report(`${name}: ${tool}, median of ${rounds}`, median(times[tool]), 's');
    report(`${name}: kubectl / floor`, kubectl / floor, 'times');
    report(`${name}: kubectl / haulout`, kubectl / haulout, 'times', { atLeast: faster });
    report(`${name}: haulout / floor`, haulout / floor, 'times', { atMost: slower });

    // Counted in a round of their own, since the proxy would add to the times.
    await world.startWorker();
    for (const tool of readyAfter ? [] : Object.keys(TOOLS)) {
      const before = world.proxy.requests.length;
      await drain(tool, world.env);
      report(`${name}: ${tool}, API requests`, world.proxy.requests.length - before, '');
    }
    await world.killWorkers('SIGTERM');
    await scene.remove(DEPLOYMENTS, 'web');
    await eventually(async () => (await world.api.list(PODS, { namespace: scene.namespace })).items.length === 0);
    await world.meddle('uncordon', from, to);
  });
});
