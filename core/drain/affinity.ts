// A model of the scheduler's required affinity and anti-affinity between pods.
import type { V1PodAffinityTerm } from '@kubernetes/client-node';
import type { KubeNode, KubePod, Wire } from '../base/kubernetes/objects.js';
import { selects } from '../base/kubernetes/selector.js';

type Term = Wire<V1PodAffinityTerm>;

export interface Placement {
  pod: KubePod;
  node: KubeNode;
}

const requiredTerms = (pod: KubePod, kind: 'podAffinity' | 'podAntiAffinity'): Term[] =>
  pod.spec?.affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

/** Whether a term of `owner` selects a pod. Of a namespace's labels, only the one that holds its name is known. */
function termSelects(term: Term, owner: KubePod, { metadata: { namespace = '', labels } }: KubePod): boolean {
  const { namespaces = [], namespaceSelector, labelSelector } = term;
  const inScope =
    namespaces.length === 0 && !namespaceSelector
      ? namespace === owner.metadata.namespace
      : namespaces.includes(namespace) || selects(namespaceSelector, { 'kubernetes.io/metadata.name': namespace });
  return inScope && selects(labelSelector, labels);
}

/** The node's topology domain under a term, as `key=value`. Empty if the node lacks that label. */
const domainOf = ({ topologyKey }: Term, node: KubeNode): string[] => {
  const value = node.metadata.labels?.[topologyKey];
  return value === undefined ? [] : [`${topologyKey}=${value}`];
};

/** Makes a test of whether a node suits the pod. `placed` are all other pods, `repelling` those with anti-affinity. */
export function affinityTest(pod: KubePod, placed: Placement[], repelling: Placement[]): (node: KubeNode) => boolean {
  const domainsOf = (term: Term): string[] =>
    placed.filter((other) => termSelects(term, pod, other.pod)).flatMap((other) => domainOf(term, other.node));
  const forbidden = new Set(requiredTerms(pod, 'podAntiAffinity').flatMap(domainsOf));
  for (const other of repelling) {
    const against = requiredTerms(other.pod, 'podAntiAffinity').filter((term) => termSelects(term, other.pod, pod));
    for (const label of against.flatMap((term) => domainOf(term, other.node))) forbidden.add(label);
  }
  const wanted = requiredTerms(pod, 'podAffinity').map((term) => ({ term, domains: new Set(domainsOf(term)) }));
  return (node) => {
    const labels = forbidden.size > 0 ? Object.entries(node.metadata.labels ?? {}) : [];
    if (labels.some((label) => forbidden.has(label.join('=')))) return false;
    return wanted.every(({ term, domains }) =>
      // The first pod of a group that keeps together may go anywhere.
      domainOf(term, node).some((label) => domains.has(label) || (domains.size === 0 && termSelects(term, pod, pod))),
    );
  };
}
