import type { CheckResult } from '../../core/checks/result.js';
import type { PrometheusSettings } from '../../core/checks/settings.js';
import type { CheckRunner } from './group.js';

/** The `prometheus` check: waits until a query has held for long enough, or its time is up. */
export const checkPrometheus: CheckRunner<'prometheus'> = async ({ run, nodeIsUp }, check) => {
  await nodeIsUp();
  // `probeEnvironmentOf` has refused a plan with this check if the settings have no Prometheus.
  const server = run.start.settings.prometheus as PrometheusSettings;
  const began = Date.now();
  const result = await run.node.watch(
    { for: `a query to hold${check.for ? ` for ${check.for}` : ''}: ${check.query}`, summary: 'Ask Prometheus' },
    (activities, input) => activities.awaitQuery({ ...input, server, check, began }),
  );
  return result as CheckResult;
};
