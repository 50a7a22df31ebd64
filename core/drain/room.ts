// Whether evicted pods fit elsewhere: a model of the scheduler's filters.
import type { V1NodeSelector } from '@kubernetes/client-node';
import { countEach } from '../base/count.js';
import { isReady, type KubeNode, type KubePod, type Wire } from '../base/kubernetes/objects.js';
import { selects, selectsNode } from '../base/kubernetes/selector.js';
import { CORDON_TAINT, tolerates, untoleratedTaint } from '../base/kubernetes/taints.js';
import { affinityTest, type Placement } from './affinity.js';
import { type Amounts, amountsOf, hostPortsOf, requestsOf, subtract } from './requests.js';

/** What the model leaves out. A plan lists these, so that nobody takes it for a guarantee. */
export const NOT_MODELLED = [
  'topology spread constraints',
  'preemption',
  'nodes that an autoscaler would add',
  'limits on attached volumes',
  'dynamic resource claims',
  'namespace labels in pod affinity',
  'quotas, admission webhooks and custom schedulers',
];

/** What the model knows of the cluster. */
export interface Cluster {
  nodes: KubeNode[];
  /** Every unfinished pod. */
  pods: KubePod[];
  /** By pod UID: the node affinity of its persistent volumes. */
  volumeAffinity: Map<string, Wire<V1NodeSelector>[]>;
}

/** Why the pod could not run on the node even if it were empty. Undefined if it could. */
export function whyUnsuitable(pod: KubePod, node: KubeNode, cluster: Cluster): string | undefined {
  const { nodeSelector = {}, affinity } = pod.spec ?? {};
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  if (!selects({ matchLabels: nodeSelector }, node.metadata.labels)) return 'not matching its node selector';
  if (required && !selectsNode(required, node)) return 'not matching its node affinity';
  const volumes = cluster.volumeAffinity.get(pod.metadata.uid) ?? [];
  if (!volumes.every((selector) => selectsNode(selector, node))) return 'out of reach of its volume';
  if (!isReady(node)) return 'not Ready';
  if (node.spec?.unschedulable && !tolerates(pod, CORDON_TAINT)) return 'cordoned';
  const taint = untoleratedTaint(pod, node.spec?.taints);
  return taint && `tainted ${taint.key}`;
}

/** A node and its pods. Their requests are added up lazily, since most pods fit on one of the first nodes. */
class NodeUsage {
  readonly pods: KubePod[] = [];
  private counted = 0;
  private free?: Amounts;
  private readonly ports: string[] = [];

  constructor(readonly node: KubeNode) {}

  get room(): { free: Amounts; ports: string[] } {
    this.free ??= amountsOf(this.node.status?.allocatable);
    for (const pod of this.pods.slice(this.counted)) {
      this.free = subtract(this.free, requestsOf(pod));
      this.ports.push(...hostPortsOf(pod));
    }
    this.counted = this.pods.length;
    return { free: this.free, ports: this.ports };
  }
}

/** Counts equal reasons, as in `2 nodes are cordoned, 1 node is short of cpu`. */
function summarise(reasons: string[]): string {
  if (reasons.length === 0) return 'there is no other node';
  const counts = countEach(reasons.toSorted());
  return [...counts].map(([reason, count]) => `${count} ${count === 1 ? 'node is' : 'nodes are'} ${reason}`).join(', ');
}

/** Places the moving pods on the nodes other than `from`, and gives the reason for each that fits nowhere, by UID. */
export function findUnschedulable(from: string, moving: KubePod[], cluster: Cluster): Map<string, string> {
  const usages = new Map(cluster.nodes.map((node) => [node.metadata.name, new NodeUsage(node)]));
  const placed: Placement[] = [];
  const repelling: Placement[] = [];
  const place = (pod: KubePod, usage: NodeUsage): void => {
    usage.pods.push(pod);
    placed.push({ pod, node: usage.node });
    if (pod.spec?.affinity?.podAntiAffinity !== undefined) repelling.push({ pod, node: usage.node });
  };
  const leaving = new Set(moving.map(({ metadata }) => metadata.uid));
  for (const pod of cluster.pods) {
    const usage = usages.get(pod.spec?.nodeName ?? '');
    if (usage && !leaving.has(pod.metadata.uid)) place(pod, usage);
  }
  usages.delete(from);

  const others = [...usages.values()];
  // Pods with pod affinity come last. Otherwise those with the fewest possible nodes go first, and then the largest.
  const queue = moving
    .map((pod) => {
      const unfit = others.map(({ node }) => whyUnsuitable(pod, node, cluster));
      const requests = requestsOf(pod);
      const follows = Number(pod.spec?.affinity?.podAffinity !== undefined);
      return { pod, unfit, requests, follows, choices: unfit.filter((reason) => !reason).length };
    })
    .sort(
      (a, b) =>
        a.follows - b.follows ||
        a.choices - b.choices ||
        Object.keys(b.requests).length - Object.keys(a.requests).length ||
        (b.requests.cpu ?? 0) - (a.requests.cpu ?? 0) ||
        (b.requests.memory ?? 0) - (a.requests.memory ?? 0),
    );

  const unschedulable = new Map<string, string>();
  for (const { pod, unfit, requests } of queue) {
    const suits = affinityTest(pod, placed, repelling);
    const ports = hostPortsOf(pod);
    const whyNoRoom = ({ node, room: { free, ports: used } }: NodeUsage): string | undefined => {
      const short = Object.entries(requests).find(([name, amount]) => amount > 0 && amount > (free[name] ?? 0));
      if (short) return `short of ${short[0]}`;
      if (ports.some((port) => used.includes(port))) return 'using its host port';
      return suits(node) ? undefined : 'ruled out by pod affinity or anti-affinity';
    };
    const target = others.find((usage, index) => !unfit[index] && !whyNoRoom(usage));
    if (target) place(pod, target);
    else
      unschedulable.set(
        pod.metadata.uid,
        summarise(others.map((usage, index) => unfit[index] ?? whyNoRoom(usage) ?? '')),
      );
  }
  return unschedulable;
}

/** Keeps only the fields of a pod that the model reads, to save memory where every pod of the cluster is cached. */
export function trimForRoom({ metadata, spec, status }: KubePod): KubePod {
  const { name, namespace, uid, resourceVersion, labels, deletionTimestamp } = metadata;
  const ownerReferences = metadata.ownerReferences?.filter(({ controller }) => controller);
  const trim = (containers: NonNullable<typeof spec>['containers'] = []): typeof containers =>
    containers.map(({ name, resources, ports, restartPolicy }) => ({ name, resources, ports, restartPolicy }));
  return {
    metadata: { name, namespace, uid, resourceVersion, labels, deletionTimestamp, ownerReferences },
    spec: {
      nodeName: spec?.nodeName,
      overhead: spec?.overhead,
      resources: spec?.resources,
      affinity: spec?.affinity?.podAntiAffinity && { podAntiAffinity: spec.affinity.podAntiAffinity },
      containers: trim(spec?.containers),
      initContainers: trim(spec?.initContainers),
    },
    status: { conditions: status?.conditions?.filter(({ type }) => type === 'Ready') },
  };
}
