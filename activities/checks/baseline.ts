import { isReady } from '../../core/base/kubernetes/objects.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { type Baseline, baselineOf, changeSince } from '../../core/checks/baseline.js';
import { conditionBlockers, kubeletBlocker } from '../../core/checks/readiness.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { watchNode } from '../clients/kubernetes/node.js';
import { Watches } from '../clients/kubernetes/watches.js';
import { watchUntilChanged } from '../runtime/watch.js';
import { readKubeletBootId } from './kubelet.js';

type Input = Fence & WatchInput & { baseline: Baseline };

const ASK_AGAIN_MS = 2000;

/** Waits until the node is up, and the Node shows the boot that its kubelet is on. */
export function awaitBoot({ api }: { api: KubernetesApi }, input: Input): Promise<WatchResult<Baseline>> {
  return Watches.during(api, async (watches) => {
    const watched = await watchNode(watches, input.node);
    return watchUntilChanged(watches, input, async () => {
      const node = requireCurrentNode(watched(), input);
      if (!isReady(node)) return { outcome: input.baseline, blockers: conditionBlockers(node) };
      const present = baselineOf(node, await readKubeletBootId(api, input.node));
      const silent = input.baseline.witnessed && !present.witnessed;
      if (present.settled && !silent) return { done: true, outcome: present, blockers: [] };
      const why = silent
        ? 'its kubelet has stopped answering, so it may be rebooting'
        : 'it has yet to report its boot';
      return { outcome: present, blockers: [kubeletBlocker(input.node, why)], wakeAt: Date.now() + ASK_AGAIN_MS };
    });
  });
}

/** Ends once the Node differs from the baseline. Any other loss of the node is for the checks to report. */
export function guardEvidence({ api }: { api: KubernetesApi }, input: Input): Promise<WatchResult<Baseline>> {
  return Watches.during(api, async (watches) => {
    const watched = await watchNode(watches, input.node);
    return watchUntilChanged(watches, input, () => {
      const node = watched();
      const changed = node?.metadata.uid === input.uid && changeSince(input.baseline, baselineOf(node));
      if (!changed) return { outcome: input.baseline, blockers: [] };
      return { done: true, outcome: baselineOf(requireCurrentNode(node, input)), blockers: [] };
    });
  });
}
