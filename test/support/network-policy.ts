// Judges traffic by a NetworkPolicy as the Kubernetes documentation defines it. It shares no code with the product.
import { BlockList, isIPv6 } from 'node:net';

function within(cidr, ip) {
  const [network, bits] = cidr.split('/');
  if (isIPv6(network) !== isIPv6(ip)) return false;
  const family = isIPv6(ip) ? 'ipv6' : 'ipv4';
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(ip, family);
}

function selects({ matchLabels = {}, ...rest }, labels = {}) {
  if (Object.keys(rest).length > 0) throw new Error(`The evaluator does not know ${JSON.stringify(rest)}.`);
  return Object.entries(matchLabels).every(([key, value]) => labels[key] === value);
}

function isPeer(policy, { ipBlock, podSelector, namespaceSelector }, other) {
  if (ipBlock) return within(ipBlock.cidr, other.ip) && !ipBlock.except?.some((cidr) => within(cidr, other.ip));
  if (!other.namespace) return false;
  const inScope = namespaceSelector
    ? selects(namespaceSelector, { 'kubernetes.io/metadata.name': other.namespace })
    : other.namespace === policy.metadata.namespace;
  return inScope && selects(podSelector ?? {}, other.labels);
}

/**
 * Whether a pod with these labels, in the policy's namespace, may have this traffic. `direction` is Ingress or Egress,
 * and `other` is `{ ip }` with, for a pod, its `namespace`.
 */
export function allows(policy, labels, direction, other, { port = 443, protocol = 'TCP' } = {}) {
  const { podSelector, policyTypes, ingress = [], egress = [] } = policy.spec;
  if (!selects(podSelector, labels) || !policyTypes.includes(direction)) return true;
  const anyOf = (list, test) => !list?.length || list.some(test);
  return (direction === 'Ingress' ? ingress : egress).some(
    (rule) =>
      anyOf(direction === 'Ingress' ? rule.from : rule.to, (peer) => isPeer(policy, peer, other)) &&
      anyOf(rule.ports, (each) => (each.protocol ?? 'TCP') === protocol && (each.port ?? port) === port),
  );
}
