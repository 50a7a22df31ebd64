import { eventually } from '../../../support/eventually.js';
import type { Recorder } from '../recorder.js';

export function isolation({ cluster, scenario, midRun }: Recorder): void {
  scenario('the reconciler is refused, continues as new, and is cancelled', async () => {
    await (await cluster.start('isolateNamespaces', { unknown: true })).failure();
    const { json } = await cluster.haulout('isolation', 'enable', '--pod-cidrs', '10.0.0.0/16', '--json');
    const run = cluster.run(json.workflowId);
    await midRun(run, 'for a change');

    const allow = cluster.proxy.always(
      ({ path }) => path.endsWith('/networkpolicies'),
      (_, { reply }) => reply(403, { message: 'refused' }),
    );
    await run.when(({ blockers }) => (cluster.proxy.cutWatches(), blockers.length > 0));
    await midRun(run, 'after a refusal');
    allow();

    const { runId } = await run.describe();
    let network = 0;
    await eventually(async () => {
      const data = { 'isolation-pod-cidrs': `10.${++network % 200}.0.0/16` };
      const patch = JSON.stringify({ stringData: data });
      await cluster.kubectlOrThrow('-n', 'haulout', 'patch', 'secret', 'haulout-settings', '-p', patch);
      return (await run.describe()).runId !== runId;
    }, 300_000);
    await run.when(({ pending }) => pending === 0);
    await run.cancel();
    await run.failure();
  });
}
