import { durationMs } from '../../core/base/duration.js';
import { isoTime } from '../../core/base/text.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { PROMETHEUS_DEFAULTS, type PrometheusCheck, queryFor } from '../../core/checks/prometheus.js';
import type { CheckResult } from '../../core/checks/result.js';
import type { PrometheusSettings } from '../../core/checks/settings.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { watchNode } from '../clients/kubernetes/node.js';
import { Watches } from '../clients/kubernetes/watches.js';
import { queryPrometheus } from '../clients/prometheus.js';
import { type Observation, watchUntilChanged } from '../runtime/watch.js';

/** The period starts again with each pass, since only what a worker has seen counts. `began` is in epoch milliseconds. */
export function awaitQuery(
  { api }: { api: KubernetesApi },
  input: Fence & WatchInput & { server: PrometheusSettings; check: PrometheusCheck; began: number },
): Promise<WatchResult<CheckResult | null>> {
  const check = { ...PROMETHEUS_DEFAULTS, ...input.check };
  const query = queryFor(check.query, input.node);
  const deadline = input.began + durationMs(check.timeout);
  const end = (outcome: CheckResult['outcome'], message: string, more?: object): Observation<CheckResult> => ({
    done: true,
    blockers: [],
    outcome: { outcome, message, evidence: { query, ...more } },
  });
  let since: number | undefined;

  return Watches.during(api, async (watches) => {
    const node = await watchNode(watches, input.node);
    return watchUntilChanged<CheckResult | null>(watches, input, async () => {
      requireCurrentNode(node(), input);
      const askedAt = Date.now();
      const seen = await queryPrometheus(input.server, query, api.signal);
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
      const fix = `The check ends if the query does not hold at ${isoTime(deadline)}, or at any time after.`;
      const blocker = { type: 'QueryNotHolding', object: query, message: seen.why, fix, needsDecision: false };
      return { outcome: null, blockers: [blocker], wakeAt: Math.min(next, deadline) };
    });
  });
}
