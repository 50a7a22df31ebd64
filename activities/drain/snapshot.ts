import { type KubeNode, type KubePod, nameOf } from '../../core/base/kubernetes/objects.js';
import { matchesSelector } from '../../core/base/kubernetes/selector.js';
import { DNS_SELECTOR } from '../../core/drain/dns.js';
import { daemonSetOf } from '../../core/drain/filters.js';
import type { DrainOptions } from '../../core/drain/options.js';
import type { DrainSnapshot } from '../../core/drain/snapshot.js';
import type { DrainState } from '../../core/drain/state.js';
import type { Informer } from '../clients/kubernetes/informer.js';
import { watchNode, watchPodsOn } from '../clients/kubernetes/node.js';
import { DAEMON_SETS, PODS } from '../clients/kubernetes/resources.js';
import { ALL_BUDGETS } from '../clients/kubernetes/shared-informers.js';
import type { Watches } from '../clients/kubernetes/watches.js';

export interface DrainRequest {
  node: string;
  options: DrainOptions;
  /** What the workflow has recorded of the drain so far: its pods, waivers and surges. */
  ledger: DrainState;
}

/**
 * Watches what the drain of one node depends on, and nothing that grows with the pods of other nodes. The returned
 * function gives the latest snapshot. `verify` throws if the node is no longer the right one.
 */
export async function watchDrain(
  watches: Watches,
  { node: name, options, ledger: state }: DrainRequest,
  verify: (node: KubeNode | undefined) => KubeNode,
): Promise<() => Promise<DrainSnapshot>> {
  let namespaces = new Set<string | undefined>();
  const [node, pods, budgets] = await Promise.all([
    watchNode(watches, name),
    watchPodsOn(watches, name),
    watches.sharedInformer(ALL_BUDGETS, ({ metadata }) => namespaces.has(metadata.namespace)),
  ]);
  let dns: Informer<KubePod> | undefined;
  let daemonSets = new Set<string>();
  const checkedDaemonPods = new Set<string>();

  return async () => {
    const present = pods.items;
    namespaces = new Set(present.map(({ metadata }) => metadata.namespace));
    if (present.some(({ metadata }) => matchesSelector(DNS_SELECTOR, metadata.labels))) {
      dns ??= await watches.informer(PODS, { labelSelector: DNS_SELECTOR });
    }
    // Read after the pods, so that the pod of a new DaemonSet is never taken for an orphan.
    const unseen = present.filter((pod) => daemonSetOf(pod) !== undefined && !checkedDaemonPods.has(pod.metadata.uid));
    if (unseen.length > 0) daemonSets = new Set((await watches.api.list(DAEMON_SETS)).items.map(nameOf));
    for (const { metadata } of unseen) checkedDaemonPods.add(metadata.uid);
    return {
      ...state,
      options,
      present,
      daemonSets,
      node: verify(node()),
      budgets: budgets.items,
      dnsPods: dns?.items ?? [],
      now: Date.now(),
    };
  };
}
