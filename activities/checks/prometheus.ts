import { durationMs } from '../../core/base/duration.js';
import { isoTime } from '../../core/base/text.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { PROMETHEUS_DEFAULTS, type PrometheusCheck, queryFor } from '../../core/checks/prometheus.js';
import type { CheckResult } from '../../core/checks/result.js';
import type { PrometheusSettings } from '../../core/checks/settings.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import { queryPrometheus } from '../clients/prometheus.js';
import type { KubernetesContext } from '../runtime/context.js';
import { type Observation, watchNodeUntilChanged } from '../runtime/watch.js';

/**
 * Polls a Prometheus query until it has held for the check's period, or the check times out. The period starts again
 * with each call, since only what this worker has seen counts. `began` is in epoch milliseconds.
 */
export function awaitQuery(
  { api }: KubernetesContext,
  input: Fence & WatchInput & { server: PrometheusSettings; check: PrometheusCheck; began: number },
): Promise<WatchResult<CheckResult | null>> {
  const check = { ...PROMETHEUS_DEFAULTS, ...input.check };
  const query = queryFor(check.query, input.node);
  const deadline = input.began + durationMs(check.timeout);
  const end = (outcome: CheckResult['outcome'], message: string, more?: object): Observation<CheckResult> => ({
    done: true,
    outcome: { outcome, message, evidence: { query, ...more } },
  });
  let holdingSince: number | undefined;

  return watchNodeUntilChanged<CheckResult | null>(api, input, async (node) => {
    requireCurrentNode(node, input);
    const askedAt = Date.now();
    const answer = await queryPrometheus(input.server, query, api.signal);
    const next = Date.now() + durationMs(check.interval);
    if (answer.state === 'holds') {
      holdingSince ??= askedAt;
      const passesAt = holdingSince + durationMs(check.for);
      if (askedAt < passesAt) return { outcome: null, wakeAt: Math.min(next, passesAt) };
      return end('passed', `The query held for ${check.for}.`, { series: answer.series });
    }
    holdingSince = undefined;
    if (answer.state === 'unusable') return end('not-exercised', `The query cannot be used: ${answer.why}`);
    if (askedAt >= deadline) {
      const message = `The query did not hold for ${check.for} within ${check.timeout}: ${answer.why}`;
      return end(answer.state === 'false' ? 'failed' : 'not-exercised', message);
    }
    const fix = `The check ends if the query does not hold at ${isoTime(deadline)}, or at any time after.`;
    const blocker = { type: 'QueryNotHolding', object: query, message: answer.why, fix, needsDecision: false };
    return { outcome: null, blockers: [blocker], wakeAt: Math.min(next, deadline) };
  });
}
