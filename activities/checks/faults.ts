import { isoTime } from '../../core/base/text.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import { faultsOf, type TriggerPolicy } from '../../core/triggers/events.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { watchNode } from '../clients/kubernetes/node.js';
import { Watches } from '../clients/kubernetes/watches.js';
import { watchUntilChanged } from '../runtime/watch.js';

/** The faults that a node has at the end of its burn-in. It waits for those whose end may yet be reported. */
export function awaitFaults(
  { api }: { api: KubernetesApi },
  input: Fence & WatchInput & { policy: TriggerPolicy; began: number },
): Promise<WatchResult<string[]>> {
  return Watches.during(api, async (watches) => {
    const watched = await watchNode(watches, input.node);
    return watchUntilChanged(watches, input, () => {
      const faults = faultsOf(requireCurrentNode(watched(), input), input.policy, Date.now());
      const wakeAt = input.began + Math.min(...faults.map(({ lagMs = 0 }) => lagMs));
      const outcome = faults.map(({ what }) => what);
      if (faults.length === 0 || Date.now() >= wakeAt) return { done: true, outcome, blockers: [] };
      const fix = `Unless Alertmanager reports it resolved by ${isoTime(wakeAt)}, the burn-in fails.`;
      const blockers = outcome.map((message) => {
        return { type: 'AlertFiring', object: input.node, message, fix, needsDecision: false };
      });
      return { outcome, blockers, wakeAt };
    });
  });
}
