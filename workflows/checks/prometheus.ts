import type { CheckResult } from '../../core/checks/result.js';
import type { PrometheusSettings } from '../../core/checks/settings.js';
import type { CheckRunner } from './index.js';

export const prometheus: CheckRunner<'prometheus'> = {
  async run({ run, up }, check) {
    await up();
    // `siteOf` has refused a plan without it.
    const server = run.beginning.settings.prometheus as PrometheusSettings;
    const began = Date.now();
    const result = await run.watching(
      `a query to hold${check.for ? ` for ${check.for}` : ''}: ${check.query}`,
      (watch) =>
        watch.follow({ summary: 'Ask Prometheus' }, (a, pass) =>
          a.awaitQuery({ ...run.claim, ...pass, server, check, began }),
        ),
    );
    return result as CheckResult;
  },
};
