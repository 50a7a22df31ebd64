import { durationMs } from '../../core/base/duration.js';
import type { KubeNode } from '../../core/base/kubernetes/objects.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { type DaemonSet, daemonSetsOn } from '../../core/checks/daemon-sets.js';
import {
  lastTransition,
  readyBlockers,
  readyFailure,
  readyPass,
  type ReadySnapshot,
  REPORT_LAG_MS,
} from '../../core/checks/readiness.js';
import type { ReadyCheck } from '../../core/checks/ready.js';
import type { CheckResult } from '../../core/checks/result.js';
import { type NodeRef, requireSameNode } from '../../core/gate/change.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { watchNode, watchPodsOn } from '../clients/kubernetes/node.js';
import { DAEMON_SETS } from '../clients/kubernetes/resources.js';
import { Watches } from '../clients/kubernetes/watches.js';
import { watchUntilChanged } from '../runtime/watch.js';

/** What a wait carries from pass to pass. Times are in epoch milliseconds. */
export interface ReadyProgress {
  began: number;
  /** Since when the check has held. */
  since?: number;
  result?: CheckResult;
}

const trim = ({ metadata: { managedFields, annotations, ...metadata }, spec }: DaemonSet): DaemonSet => ({
  metadata,
  spec,
});

/** Follows the DaemonSets and the node's pods. The function gives the present view of the node. */
export async function watchDaemons(watches: Watches, target: NodeRef): Promise<(node: KubeNode) => ReadySnapshot> {
  const { prefix } = target;
  const [sets, pods] = await Promise.all([watches.informer(DAEMON_SETS, { trim }), watchPodsOn(watches, target.node)]);
  return (node) => ({ node, prefix, daemons: daemonSetsOn(node, prefix, sets.items, pods.items) });
}

export function awaitReady(
  { api }: { api: KubernetesApi },
  input: Fence & WatchInput & ReadyProgress & { check: ReadyCheck },
): Promise<WatchResult<ReadyProgress>> {
  const { check, began } = input;
  const soakMs = durationMs(check.for ?? '0s');
  return Watches.during(api, async (watches) => {
    const [node, viewOf] = await Promise.all([watchNode(watches, input.node), watchDaemons(watches, input)]);
    let { since } = input;
    let transition: number | undefined;
    return watchUntilChanged<ReadyProgress>(watches, input, () => {
      const view = viewOf(requireSameNode(node(), input));
      const now = Date.now();
      const blockers = readyBlockers(view, check);
      // Only at the first look, and never past the present: the node's clock may run ahead.
      transition ??= Math.min(lastTransition(view, check), now);
      since = blockers.length > 0 ? undefined : Math.max(since ?? now, transition);
      const held = since !== undefined && now >= since + soakMs;
      const result = held ? readyPass(view, check) : readyFailure(view, check, now - began);
      if (result) return { done: true, outcome: { began, result }, blockers: [] };
      requireCurrentNode(view.node, input);
      const deadlines = [began + REPORT_LAG_MS, (since ?? Infinity) + soakMs].filter((time) => time > now);
      return { outcome: { began, since }, blockers, wakeAt: Math.min(...deadlines) };
    });
  });
}
