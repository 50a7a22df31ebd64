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
import { watchNode, watchPodsOn } from '../clients/kubernetes/node.js';
import { DAEMON_SETS } from '../clients/kubernetes/resources.js';
import { Watches } from '../clients/kubernetes/watches.js';
import type { KubernetesContext } from '../runtime/context.js';
import { watchUntilChanged } from '../runtime/watch.js';

/** What `awaitReady` returns, and is given again when it is called next. Times are in epoch milliseconds. */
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

/** Watches the DaemonSets and the node's pods. The returned function combines them with a version of the Node. */
export async function watchDaemons(watches: Watches, target: NodeRef): Promise<(node: KubeNode) => ReadySnapshot> {
  const { prefix } = target;
  const [sets, pods] = await Promise.all([watches.informer(DAEMON_SETS, { trim }), watchPodsOn(watches, target.node)]);
  return (node) => ({ node, prefix, daemons: daemonSetsOn(node, prefix, sets.items, pods.items) });
}

/** Watches a `ready` check until it has held for its period, or has failed. */
export function awaitReady(
  { api }: KubernetesContext,
  input: Fence & WatchInput & ReadyProgress & { check: ReadyCheck },
): Promise<WatchResult<ReadyProgress>> {
  const { check, began } = input;
  const soakMs = durationMs(check.for ?? '0s');
  return Watches.during(api, async (watches) => {
    const [node, snapshotOf] = await Promise.all([watchNode(watches, input.node), watchDaemons(watches, input)]);
    let { since } = input;
    let transition: number | undefined;
    return watchUntilChanged<ReadyProgress>(watches, input, () => {
      const snapshot = snapshotOf(requireSameNode(node(), input));
      const now = Date.now();
      const blockers = readyBlockers(snapshot, check);
      // Read only once, and never later than now: the node's clock may run ahead.
      transition ??= Math.min(lastTransition(snapshot, check), now);
      since = blockers.length > 0 ? undefined : Math.max(since ?? now, transition);
      const soaked = since !== undefined && now >= since + soakMs;
      const result = soaked ? readyPass(snapshot, check) : readyFailure(snapshot, check, now - began);
      if (result) return { done: true, outcome: { began, result } };
      requireCurrentNode(snapshot.node, input);
      const deadlines = [began + REPORT_LAG_MS, (since ?? Infinity) + soakMs].filter((time) => time > now);
      return { outcome: { began, since }, blockers, wakeAt: Math.min(...deadlines) };
    });
  });
}
