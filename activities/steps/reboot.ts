import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { requireSameNode } from '../../core/gate/change.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import { type Boot, bootOf } from '../../core/jobs/boot.js';
import { rebootPending } from '../../core/steps/reboot.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { watchNode } from '../clients/kubernetes/node.js';
import { NODES } from '../clients/kubernetes/resources.js';
import { Watches } from '../clients/kubernetes/watches.js';
import { watchUntilChanged } from '../runtime/watch.js';

export async function readBoot({ api }: { api: KubernetesApi }, fence: Fence): Promise<Boot> {
  return bootOf(requireSameNode(await api.get(NODES, { name: fence.node }), fence));
}

/** Gives the new boot ID. */
export function awaitReboot(
  { api }: { api: KubernetesApi },
  input: Fence & WatchInput & { fromBootId: string },
): Promise<WatchResult<string>> {
  return Watches.during(api, async (watches) => {
    const node = await watchNode(watches, input.node);
    return watchUntilChanged(watches, input, () => {
      const boot = bootOf(requireCurrentNode(node(), { ...input, hold: null }));
      const message = rebootPending(boot, input.fromBootId);
      const fix = "If this lasts, look at the machine's console.";
      const blockers = message ? [{ type: 'Rebooting', object: input.node, message, fix, needsDecision: false }] : [];
      return { done: !message, outcome: boot.bootId, blockers };
    });
  });
}
