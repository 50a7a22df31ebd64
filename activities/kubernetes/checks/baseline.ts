import { type Baseline, baselineOf, changeSince } from '../../../core/checks/baseline.js';
import { conditionBlockers, kubeletBlocker } from '../../../core/checks/readiness.js';
import { type Claim, currentNode } from '../../../core/gate/lock.js';
import { isReady } from '../../../core/kubernetes/objects.js';
import type { Pass, Report } from '../../../core/run/pass.js';
import type { Api } from '../api.js';
import { watchNode } from '../node.js';
import { watchForNews } from '../pass.js';
import { Watches } from '../watches.js';
import { askBootId } from './kubelet.js';

type Input = Claim & Pass & { baseline: Baseline };

const ASK_AGAIN_MS = 2000;

/** Waits until the node is up, and the Node shows the boot that its kubelet is on. */
export function awaitBoot({ api }: { api: Api }, input: Input): Promise<Report<Baseline>> {
  return Watches.during(api, async (watches) => {
    const watched = await watchNode(watches, input.node);
    return watchForNews(watches, input, async () => {
      const node = currentNode(watched(), input);
      if (!isReady(node)) return { outcome: input.baseline, blockers: conditionBlockers(node) };
      const present = baselineOf(node, await askBootId(api, input.node));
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
export function guardEvidence({ api }: { api: Api }, input: Input): Promise<Report<Baseline>> {
  return Watches.during(api, async (watches) => {
    const watched = await watchNode(watches, input.node);
    return watchForNews(watches, input, () => {
      const node = watched();
      const changed = node?.metadata.uid === input.uid && changeSince(input.baseline, baselineOf(node));
      if (!changed) return { outcome: input.baseline, blockers: [] };
      return { done: true, outcome: baselineOf(currentNode(node, input)), blockers: [] };
    });
  });
}
