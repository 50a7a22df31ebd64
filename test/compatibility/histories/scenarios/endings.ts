// Each workflow on one node, in each way that it can end.
import { HANDLER } from '../../../support/machine.js';
import type { Recorder } from '../recorder.js';

const INPUTS = {
  holdNode: { reason: 'fan' },
  verifyNode: { burnIn: { checks: ['ready'] } },
  releaseNode: { force: true },
  drainNode: {},
  maintainNode: { reason: 'fan', takeOver: true, burnIn: { checks: ['ready'] } },
  checkRuntime: {},
  applyRuntime: { runtime: { handlers: { second: HANDLER } } },
  applyRegistry: { registry: { mirrors: { 'apps.example.test': ['https://mirror.example.test'] } } },
  restartRuntime: {},
};

export function endings({ cluster, scenario, midRun, blockedBy, cutOff }: Recorder): void {
  const node = 'node-1';

  for (const [workflow, input] of Object.entries(INPUTS)) {
    scenario(`${workflow} is refused, is cancelled, and outlasts an outage`, async () => {
      const start = (more?: object) => cluster.start(workflow, { node, by: 'ann', ...input, ...more });
      expect((await (await start({ unknown: true })).failure()).type).toBe('InvalidInput');
      expect((await (await start({ node: 'absent' })).failure()).type).toBe('NodeNotFound');

      const reconnect = cutOff();
      const cancelled = await start();
      const patient = await start();
      await cancelled.blockedBy('Unavailable');
      await cancelled.cancel();
      await cancelled.failure();
      await blockedBy(patient, 'Unavailable');
      reconnect();
      await patient.result();
    });
  }

  scenario('checkWorker finds the right cluster, and the wrong one', async () => {
    await cluster.execute('checkWorker');
    const asked = cluster.proxy.next(
      ({ path }) => path.endsWith('/kube-system'),
      (_, actions) => actions,
    );
    const run = await cluster.start('checkWorker', { cluster: 'another' });
    const { pass } = await asked;
    await midRun(run, 'for the worker');
    await pass();
    await run.failure();
  });
}
