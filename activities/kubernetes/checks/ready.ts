import { type DaemonSet, daemonsOf } from '../../../core/checks/daemon-sets.js';
import {
  lastTransition,
  readyBlockers,
  readyFailure,
  readyPass,
  type ReadyView,
  REPORT_LAG_MS,
} from '../../../core/checks/readiness.js';
import type { ReadyCheck } from '../../../core/checks/ready.js';
import { sameNode, type Target } from '../../../core/gate/change.js';
import { type Claim, currentNode } from '../../../core/gate/lock.js';
import { durationMs } from '../../../core/input/duration.js';
import type { KubeNode } from '../../../core/kubernetes/objects.js';
import type { Pass, Report } from '../../../core/run/pass.js';
import type { CheckResult } from '../../../core/run/record.js';
import type { Api } from '../api.js';
import { watchNode, watchPodsOn } from '../node.js';
import { watchForNews } from '../pass.js';
import { DAEMON_SETS } from '../resources.js';
import { Watches } from '../watches.js';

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
export async function watchDaemons(watches: Watches, target: Target): Promise<(node: KubeNode) => ReadyView> {
  const { prefix } = target;
  const [sets, pods] = await Promise.all([watches.mirror(DAEMON_SETS, { trim }), watchPodsOn(watches, target.node)]);
  return (node) => ({ node, prefix, daemons: daemonsOf(node, prefix, sets.items, pods.items) });
}

export function awaitReady(
  { api }: { api: Api },
  input: Claim & Pass & ReadyProgress & { check: ReadyCheck },
): Promise<Report<ReadyProgress>> {
  const { check, began } = input;
  const soakMs = durationMs(check.for ?? '0s');
  return Watches.during(api, async (watches) => {
    const [node, viewOf] = await Promise.all([watchNode(watches, input.node), watchDaemons(watches, input)]);
    let { since } = input;
    let transition: number | undefined;
    return watchForNews<ReadyProgress>(watches, input, () => {
      const [view, now] = [viewOf(sameNode(node(), input)), Date.now()];
      const blockers = readyBlockers(view, check);
      // Only at the first look, and never past the present: the node's clock may run ahead.
      transition ??= Math.min(lastTransition(view, check), now);
      since = blockers.length > 0 ? undefined : Math.max(since ?? now, transition);
      const held = since !== undefined && now >= since + soakMs;
      const result = held ? readyPass(view, check) : readyFailure(view, check, now - began);
      if (result) return { done: true, outcome: { began, result }, blockers: [] };
      currentNode(view.node, input);
      const deadlines = [began + REPORT_LAG_MS, (since ?? Infinity) + soakMs].filter((time) => time > now);
      return { outcome: { began, since }, blockers, wakeAt: Math.min(...deadlines) };
    });
  });
}
