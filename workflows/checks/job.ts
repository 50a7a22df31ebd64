import type { CheckRunner } from './index.js';

export const job: CheckRunner<'job'> = {
  async run(run, check, id) {
    run.willLeave('probes');
    const probe = await run.write('Start the burn-in Job', (a) => a.startProbe({ ...run.claim, id, check }));
    const result = await run.watching(`the Job ${probe.namespace}/${probe.name} to finish`, (watch) =>
      watch.follow({ summary: 'Wait for the burn-in Job' }, (a, pass) =>
        a.awaitProbe({ ...run.claim, ...pass, probe }),
      ),
    );
    return result ?? { outcome: 'not-exercised', message: 'The Job left no result.' };
  },
};
