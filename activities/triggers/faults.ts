import { type Claim, currentNode } from '../../core/gate/lock.js';
import type { Pass, Report } from '../../core/run/pass.js';
import { iso } from '../../core/text/time.js';
import { faultsOf, type Policy } from '../../core/triggers/sight.js';
import type { Api } from '../kubernetes/api.js';
import { watchNode } from '../kubernetes/node.js';
import { watchForNews } from '../kubernetes/pass.js';
import { Watches } from '../kubernetes/watches.js';

/** The faults that a node has at the end of its burn-in. It waits for those whose end may yet be reported. */
export function awaitFaults(
  { api }: { api: Api },
  input: Claim & Pass & { policy: Policy; began: number },
): Promise<Report<string[]>> {
  return Watches.during(api, async (watches) => {
    const watched = await watchNode(watches, input.node);
    return watchForNews(watches, input, () => {
      const faults = faultsOf(currentNode(watched(), input), input.policy, Date.now());
      const wakeAt = input.began + Math.min(...faults.map(({ lagMs = 0 }) => lagMs));
      const outcome = faults.map(({ what }) => what);
      if (faults.length === 0 || Date.now() >= wakeAt) return { done: true, outcome, blockers: [] };
      const fix = `Unless Alertmanager reports it resolved by ${iso(wakeAt)}, the burn-in fails.`;
      const blockers = outcome.map((message) => {
        return { type: 'AlertFiring', object: input.node, message, fix, needsDecision: false };
      });
      return { outcome, blockers, wakeAt };
    });
  });
}
