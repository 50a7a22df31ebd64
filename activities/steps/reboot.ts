import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import { type Boot, bootOf } from '../../core/jobs/boot.js';
import { rebootPending } from '../../core/steps/reboot.js';
import { readSameNode } from '../clients/kubernetes/node.js';
import type { KubernetesContext } from '../runtime/context.js';
import { watchNodeUntilChanged } from '../runtime/watch.js';

export async function readBoot({ api }: KubernetesContext, fence: Fence): Promise<Boot> {
  return bootOf(await readSameNode(api, fence));
}

/** Watches until the node is back from a reboot. Its outcome is the new boot ID. */
export function awaitReboot(
  { api }: KubernetesContext,
  input: Fence & WatchInput & { fromBootId: string },
): Promise<WatchResult<string>> {
  return watchNodeUntilChanged(api, input, (node) => {
    const boot = bootOf(requireCurrentNode(node, { ...input, hold: null }));
    const message = rebootPending(boot, input.fromBootId);
    const fix = "If this lasts, look at the machine's console.";
    const blockers = message ? [{ type: 'Rebooting', object: input.node, message, fix, needsDecision: false }] : [];
    return { done: !message, outcome: boot.bootId, blockers };
  });
}
