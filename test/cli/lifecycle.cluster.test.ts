// The one test on a real control plane that `npm test` runs. It needs no root: the kubelets are simulated.
import { BUDGETS } from '../../activities/clients/kubernetes/resources.js';
import { useCluster } from '../support/cluster.js';
import { loggedBy } from '../support/command.js';
import { eventually } from '../support/eventually.js';

const cluster = useCluster();

test('haulout maintain holds, drains, waits for the work and the verdict, and releases, though its worker is killed', async () => {
  const fixture = await cluster.createFixture();
  const node = await fixture.addNode();
  await fixture.deployment('web', 2);
  await fixture.budget('web', 'web', { minAvailable: 2 });
  const spare = await fixture.addNode();
  const podNodes = async () => (await fixture.running('web', 2)).map(({ spec }) => spec.nodeName);

  const file = cluster.file('input.yaml', { work: [{ manual: { instructions: 'Replace DIMM B2' } }] });
  const maintain = cluster.launch(['maintain', node, '--reason', 'bad DIMM', '--file', file, '--json']);

  // The node is held and cordoned, but the disruption budget lets no pod go.
  const { workflowId } = JSON.parse(await eventually(async () => (await cluster.gate(node)).lock));
  const run = cluster.run(workflowId);
  await eventually(async () => (await cluster.gate(node)).cordoned);
  await run.when(({ phase, blockers }) => phase === 'draining' && blockers.length > 0);
  await loggedBy(maintain, `${fixture.namespace}/web`);
  const { hold, ...gate } = await cluster.gate(node);
  expect(hold).toEqual({ stamp: expect.stringMatching(/^tester@/), reason: 'bad DIMM' });
  expect(gate).toMatchObject({ held: true, cordoned: true, verified: null });
  expect(await podNodes()).toEqual([node, node]);

  // The budget opens while there is no worker, and the next worker finishes the drain.
  await cluster.killWorkers('SIGKILL');
  await fixture.patch(BUDGETS, 'web', { spec: { minAvailable: 1 } });
  await cluster.startWorker();
  await loggedBy(maintain, `haulout work done ${node}`);
  expect(maintain.output.stderr).toContain('Replace DIMM B2');
  expect(await podNodes()).toEqual([spare, spare]);
  expect(await cluster.gate(node)).toMatchObject({ held: true, cordoned: true, hold });
  expect(await cluster.haulout('work', 'done', node)).toMatchObject({ code: 0 });

  // During the burn-in the cordon is gone, and the hold alone keeps workloads away.
  await loggedBy(maintain, `haulout burn-in pass ${node}`);
  expect(await cluster.gate(node)).toMatchObject({ held: true, cordoned: false, hold });
  expect(await cluster.haulout('burn-in', 'pass', node)).toMatchObject({ code: 0 });

  expect(await maintain.ended).toMatchObject({
    code: 0,
    json: { phase: 'released', evicted: { length: 2 }, waivers: [], steps: [{ kind: 'manual', outcome: 'done' }] },
  });
  expect(await cluster.gate(node)).toMatchObject({
    held: false,
    hold: null,
    cordoned: false,
    lock: null,
    verified: expect.stringMatching(/^tester@/),
  });
});
