// Required affinity between pods.
import type { V1PodAffinityTerm } from '@kubernetes/client-node';
import type { KubeNode, KubePod, Wire } from '../base/kubernetes/objects.js';
import { selects } from '../base/kubernetes/selector.js';

type Term = Wire<V1PodAffinityTerm>;

export interface Placement {
  pod: KubePod;
  node: KubeNode;
}

const required = (pod: KubePod, kind: 'podAffinity' | 'podAntiAffinity'): Term[] =>
  pod.spec?.affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

/** Of a namespace's labels, only the one that holds its name is known here. */
function termSelects(term: Term, owner: KubePod, { metadata: { namespace = '', labels } }: KubePod): boolean {
  const { namespaces = [], namespaceSelector, labelSelector } = term;
  const inScope =
    namespaces.length === 0 && !namespaceSelector
      ? namespace === owner.metadata.namespace
      : namespaces.includes(namespace) || selects(namespaceSelector, { 'kubernetes.io/metadata.name': namespace });
  return inScope && selects(labelSelector, labels);
}

const domain = ({ topologyKey }: Term, node: KubeNode): string[] => {
  const value = node.metadata.labels?.[topologyKey];
  return value === undefined ? [] : [`${topologyKey}=${value}`];
};

export const repels = (pod: KubePod): boolean => pod.spec?.affinity?.podAntiAffinity !== undefined;

/** A test of whether a node suits the pod, given where the other pods are, and which of them repel any. */
export function affinityTest(pod: KubePod, placed: Placement[], repelling: Placement[]): (node: KubeNode) => boolean {
  const domainsOf = (term: Term): string[] =>
    placed.filter((other) => termSelects(term, pod, other.pod)).flatMap((other) => domain(term, other.node));
  const shunned = new Set(required(pod, 'podAntiAffinity').flatMap(domainsOf));
  for (const other of repelling) {
    const against = required(other.pod, 'podAntiAffinity').filter((term) => termSelects(term, other.pod, pod));
    for (const label of against.flatMap((term) => domain(term, other.node))) shunned.add(label);
  }
  const wanted = required(pod, 'podAffinity').map((term) => ({ term, domains: new Set(domainsOf(term)) }));
  return (node) =>
    (shunned.size === 0 || !Object.entries(node.metadata.labels ?? {}).some((label) => shunned.has(label.join('=')))) &&
    wanted.every(({ term, domains }) =>
      // The first pod of a group that keeps together may go anywhere.
      domain(term, node).some((label) => domains.has(label) || (domains.size === 0 && termSelects(term, pod, pod))),
    );
}
