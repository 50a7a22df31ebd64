import pLimit from 'p-limit';
import type { KubernetesApi } from '../../../activities/clients/kubernetes/api.js';
import { ignoringStatus } from '../../../activities/clients/kubernetes/errors.js';
import { NODES, resource } from '../../../activities/clients/kubernetes/resources.js';
import type { KubeNode } from '../../../core/base/kubernetes/objects.js';
import { SIMULATED_LABEL } from '../../../core/host/pod.js';
import type { Heartbeat } from '../plan.js';
import { isOff, type Kubelet, nodePatch } from './node-status.js';
import { WorkQueue } from './queue.js';

const LEASES = resource<object>('coordination.k8s.io/v1', 'leases');

/** Keeps the status and the Lease of every simulated node. */
export class SimulatedNodes {
  readonly byName = new Map<string, KubeNode>();
  private readonly statuses = new WorkQueue(8, (name) => this.report(name));
  // Leases have their own queue, so that a burst of work can't make live nodes look dead.
  private readonly leases = new WorkQueue(8, (name) => this.renew(name));

  constructor(
    private readonly api: KubernetesApi,
    private readonly kubelet: Kubelet,
    private readonly heartbeat: Heartbeat,
    /** Called when a node has appeared, or was switched on or off. */
    private readonly onPower: (name: string) => void,
  ) {}

  observe(node: KubeNode, deleted: boolean): void {
    const { name, uid } = node.metadata;
    const before = this.byName.get(name);
    if (deleted) {
      if (before?.metadata.uid === uid) this.byName.delete(name);
      return;
    }
    this.byName.set(name, node);
    this.statuses.add(name);
    if (before?.metadata.uid === uid && isOff(before) === isOff(node)) return;
    this.leases.add(name);
    this.onPower(name);
  }

  private async report(name: string): Promise<number> {
    const node = this.byName.get(name);
    const patch = node && nodePatch(node, this.kubelet, Date.now());
    if (patch) {
      const metadata = { ...patch.metadata, resourceVersion: node.metadata.resourceVersion };
      await this.api.patch(NODES, { name, subresource: 'status' }, { ...patch, metadata });
    }
    return Infinity;
  }

  private async renew(name: string): Promise<number> {
    const node = this.byName.get(name);
    if (!node || isOff(node)) return Infinity;
    const namespace = 'kube-node-lease';
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const lease = {
      metadata: { name, ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid: node.metadata.uid }] },
      spec: { holderIdentity: name, leaseDurationSeconds: this.heartbeat.grace, renewTime },
    };
    const renewed = await ignoringStatus([404], this.api.patch(LEASES, { namespace, name }, lease));
    if (!renewed) await this.api.create(LEASES, { namespace }, lease);
    // The jitter spreads out nodes that were registered together.
    return Date.now() + this.heartbeat.every * 1000 * (0.8 + 0.4 * Math.random());
  }
}

const CONCURRENT_CREATES = 16;

/** Creates the Node objects of simulated nodes. */
export async function registerNodes(api: KubernetesApi, names: string[]): Promise<void> {
  const labels = { [SIMULATED_LABEL]: 'true' };
  await pLimit(CONCURRENT_CREATES).map(names, (name) => api.create(NODES, {}, { metadata: { name, labels } }));
}
