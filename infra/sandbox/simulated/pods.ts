import type { KubernetesApi } from '../../../activities/clients/kubernetes/api.js';
import { PODS } from '../../../activities/clients/kubernetes/resources.js';
import { isReady, type KubeNode, type KubePod, nameOf } from '../../../core/base/kubernetes/objects.js';
import { isOff } from './node-status.js';
import { killedStatus, runningStatus, unreadyStatus } from './pod-status.js';
import { WorkQueue } from './queue.js';

export interface SimulatedPod {
  pod: KubePod;
  /** When it started, in ms. The pod's own startTime has only seconds. */
  started?: number;
}

/** Runs the pods that are bound to simulated nodes. */
export class SimulatedPods {
  /** By `namespace/name`. */
  readonly byName = new Map<string, SimulatedPod>();
  private readonly addresses = new Set<string>();
  private serial = 0;
  private readonly queue = new WorkQueue(16, (key) => this.sync(key));

  constructor(
    private readonly api: KubernetesApi,
    private readonly nodes: ReadonlyMap<string, KubeNode>,
  ) {}

  observe(pod: KubePod, deleted: boolean): void {
    const key = nameOf(pod);
    const before = this.byName.get(key);
    const known = before?.pod.metadata.uid === pod.metadata.uid ? before : undefined;
    if (deleted) {
      if (known) this.byName.delete(key);
      this.addresses.delete(pod.status?.podIP ?? '');
    } else {
      this.byName.set(key, Object.assign(known ?? {}, { pod }));
      if (pod.status?.podIP) this.addresses.add(pod.status.podIP);
    }
    this.queue.add(key);
  }

  syncNode(name: string): void {
    for (const [key, { pod }] of this.byName) if (pod.spec?.nodeName === name) this.queue.add(key);
  }

  private freeAddress(): string {
    for (;;) {
      const serial = ++this.serial;
      const address = [10, 208 + ((serial >> 16) & 15), (serial >> 8) & 255, serial & 255].join('.');
      if (!this.addresses.has(address)) return address;
    }
  }

  private async write({ metadata }: KubePod, status: object | undefined): Promise<void> {
    const { namespace, name, resourceVersion } = metadata;
    if (!status) return;
    await this.api.patch(PODS, { namespace, name, subresource: 'status' }, { metadata: { resourceVersion }, status });
  }

  private async finishDeletion(pod: KubePod): Promise<void> {
    const { namespace, name, uid, deletionGracePeriodSeconds } = pod.metadata;
    await this.write(pod, killedStatus(pod, Date.now()));
    if (deletionGracePeriodSeconds === 0) return;
    await this.api.delete(PODS, { namespace, name }, { gracePeriodSeconds: 0, preconditions: { uid } });
  }

  /** Brings a pod's status up to date, and gives the time at which it changes next. */
  private async sync(key: string): Promise<number> {
    const simulated = this.byName.get(key);
    const node = this.nodes.get(simulated?.pod.spec?.nodeName ?? '');
    if (!simulated || !node) return Infinity;
    const { pod } = simulated;
    const now = Date.now();
    if (isOff(node) || pod.metadata.deletionTimestamp) {
      if (!isOff(node)) await this.finishDeletion(pod);
      // The node controller marks a dead node's pods only if it was the one to find the node dead.
      else if (isReady(pod)) await this.write(pod, unreadyStatus(pod, now));
      return Infinity;
    }
    simulated.started ??= pod.status?.startTime ? Date.parse(pod.status.startTime) : now;
    const address = pod.status?.podIP ?? this.freeAddress();
    const { status, changesAt } = runningStatus(pod, { started: simulated.started, now }, address);
    await this.write(pod, status);
    return changesAt;
  }
}
