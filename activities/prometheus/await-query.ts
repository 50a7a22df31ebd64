import { PROMETHEUS_DEFAULTS, type PrometheusCheck, queryFor } from '../../core/checks/prometheus.js';
import type { PrometheusSettings } from '../../core/checks/settings.js';
import { type Claim, currentNode } from '../../core/gate/lock.js';
import { durationMs } from '../../core/input/duration.js';
import type { Pass, Report } from '../../core/run/pass.js';
import type { CheckResult } from '../../core/run/record.js';
import { iso } from '../../core/text/time.js';
import type { Api } from '../kubernetes/api.js';
import { watchNode } from '../kubernetes/node.js';
import { type Look, watchForNews } from '../kubernetes/pass.js';
import { Watches } from '../kubernetes/watches.js';
import { ask } from './query.js';

/** The period starts again with each pass, since only what a worker has seen counts. `began` is in epoch milliseconds. */
export function awaitQuery(
  { api }: { api: Api },
  input: Claim & Pass & { server: PrometheusSettings; check: PrometheusCheck; began: number },
): Promise<Report<CheckResult | null>> {
  const check = { ...PROMETHEUS_DEFAULTS, ...input.check };
  const query = queryFor(check.query, input.node);
  const deadline = input.began + durationMs(check.timeout);
  const end = (outcome: CheckResult['outcome'], message: string, more?: object): Look<CheckResult> => ({
    ...{ done: true, blockers: [] },
    outcome: { outcome, message, evidence: { query, ...more } },
  });
  let since: number | undefined;

  return Watches.during(api, async (watches) => {
    const node = await watchNode(watches, input.node);
    return watchForNews<CheckResult | null>(watches, input, async () => {
      currentNode(node(), input);
      const askedAt = Date.now();
      const seen = await ask(input.server, query, api.signal);
      const next = Date.now() + durationMs(check.interval);
      if (seen.state === 'holds') {
        since ??= askedAt;
        const enough = since + durationMs(check.for);
        if (askedAt < enough) return { outcome: null, blockers: [], wakeAt: Math.min(next, enough) };
        return end('passed', `The query held for ${check.for}.`, { series: seen.series });
      }
      since = undefined;
      if (seen.state === 'unusable') return end('not-exercised', `The query cannot be used: ${seen.why}`);
      if (askedAt >= deadline) {
        const message = `The query did not hold for ${check.for} within ${check.timeout}: ${seen.why}`;
        return end(seen.state === 'false' ? 'failed' : 'not-exercised', message);
      }
      const fix = `The check ends if the query does not hold at ${iso(deadline)}, or at any time after.`;
      const blocker = { type: 'QueryNotHolding', object: query, message: seen.why, fix, needsDecision: false };
      return { outcome: null, blockers: [blocker], wakeAt: Math.min(next, deadline) };
    });
  });
}
