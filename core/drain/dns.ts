// Keeps a drain from evicting the last Ready replica of cluster DNS.
import type { Blocker } from '../base/blockers.js';
import { isReady, type KubePod } from '../base/kubernetes/objects.js';
import { matchesSelector } from '../base/kubernetes/selector.js';
import { isTerminating, podBlocker } from './filters.js';

export const DNS_SELECTOR = 'k8s-app in (kube-dns,coredns)';

export const servesDns = (pod: KubePod): boolean =>
  isReady(pod) && !isTerminating(pod) && matchesSelector(DNS_SELECTOR, pod.metadata.labels);

/** Whether DNS would stop with this pod, once the pods in `going` have gone too. */
export function isLastDns(pod: KubePod, dnsPods: KubePod[], going: ReadonlySet<string>): boolean {
  const { uid, namespace } = pod.metadata;
  const remains = (other: KubePod): boolean =>
    other.metadata.uid !== uid && other.metadata.namespace === namespace && !going.has(other.metadata.uid);
  return servesDns(pod) && !dnsPods.some((other) => remains(other) && servesDns(other));
}

/** What would follow the last replica's eviction: one is on its way elsewhere, none is, or there is no other node. */
type DnsOutlook = 'replacement-coming' | 'alone' | 'single-node';

export function lastDnsBlocker(pod: KubePod, outlook: DnsOutlook): Blocker {
  const last = 'it is the last Ready replica of cluster DNS';
  if (outlook === 'replacement-coming') {
    const fix = 'It clears once a replica is Ready on another node.';
    return podBlocker('LastDnsReplica', pod, `${last}, so it goes only after another has moved`, fix, false);
  }
  if (outlook === 'alone') {
    const fix = 'Add a replica on another node, or allow it.';
    return podBlocker('LastDnsReplica', pod, `${last}, so names will not resolve until another starts`, fix);
  }
  const message = `${last}, and this is the only node: DNS returns only after the uncordon and the release`;
  return podBlocker('LastDnsReplica', pod, message, 'Allow it, and use no cluster names in the burn-in.');
}
