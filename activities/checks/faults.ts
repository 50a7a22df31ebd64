import { isoTime } from '../../core/base/text.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import { faultsOf, type TriggerPolicy } from '../../core/triggers/events.js';
import type { KubernetesContext } from '../runtime/context.js';
import { watchNodeUntilChanged } from '../runtime/watch.js';

/**
 * Returns the faults that a node has at the end of its burn-in. It first waits for alerts that may yet be reported as
 * resolved. `began` is in epoch milliseconds.
 */
export function awaitFaults(
  { api }: KubernetesContext,
  input: Fence & WatchInput & { policy: TriggerPolicy; began: number },
): Promise<WatchResult<string[]>> {
  return watchNodeUntilChanged(api, input, (node) => {
    const faults = faultsOf(requireCurrentNode(node, input), input.policy, Date.now());
    const wakeAt = input.began + Math.min(...faults.map(({ lagMs = 0 }) => lagMs));
    const outcome = faults.map(({ what }) => what);
    if (faults.length === 0 || Date.now() >= wakeAt) return { done: true, outcome };
    const fix = `Unless Alertmanager reports it resolved by ${isoTime(wakeAt)}, the burn-in fails.`;
    const blockers = outcome.map((message) => {
      return { type: 'AlertFiring', object: input.node, message, fix, needsDecision: false };
    });
    return { outcome, blockers, wakeAt };
  });
}
