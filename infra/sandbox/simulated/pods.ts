import type { KubernetesApi } from '../../../activities/clients/kubernetes/api.js';
import { PODS } from '../../../activities/clients/kubernetes/resources.js';
import { type KubeNode, type KubePod, nameOf } from '../../../core/base/kubernetes/objects.js';
import { simulatedPodAddress } from '../addresses.js';
import { isOff } from './node-status.js';
import { deadNodeStatus, killedStatus, runningStatus } from './pod-status.js';
import { WorkQueue } from './queue.js';

export interface SimulatedPod {
  pod: KubePod;
  /** When it started, in ms. The pod's own startTime has only seconds. */
  started?: number;
}

/** Runs the pods that are bound to simulated nodes. */
export class SimulatedPods {
  private readonly pods = new Map<string, SimulatedPod>();
  private readonly addresses = new Set<string>();
  private serial = 0;
  private readonly queue = new WorkQueue(16, (key) => this.sync(key));

  constructor(
    private readonly api: KubernetesApi,
    private readonly nodeNamed: (name: string) => KubeNode | undefined,
  ) {}

  /** By `namespace/name`. */
  get(key: string): SimulatedPod | undefined {
    return this.pods.get(key);
  }

  observe(pod: KubePod, deleted: boolean): void {
    const key = nameOf(pod);
    const before = this.pods.get(key);
    const known = before?.pod.metadata.uid === pod.metadata.uid ? before : undefined;
    if (deleted) {
      if (known) this.pods.delete(key);
      this.addresses.delete(pod.status?.podIP ?? '');
    } else {
      this.pods.set(key, Object.assign(known ?? {}, { pod }));
      if (pod.status?.podIP) this.addresses.add(pod.status.podIP);
    }
    this.queue.add(key);
  }

  syncNode(name: string): void {
    for (const [key, { pod }] of this.pods) if (pod.spec?.nodeName === name) this.queue.add(key);
  }

  private freeAddress(): string {
    for (;;) {
      const address = simulatedPodAddress(++this.serial);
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
    const simulated = this.pods.get(key);
    const node = this.nodeNamed(simulated?.pod.spec?.nodeName ?? '');
    if (!simulated || !node) return Infinity;
    const { pod } = simulated;
    const now = Date.now();
    if (isOff(node) || pod.metadata.deletionTimestamp) {
      await (isOff(node) ? this.write(pod, deadNodeStatus(pod, now)) : this.finishDeletion(pod));
      return Infinity;
    }
    simulated.started ??= pod.status?.startTime ? Date.parse(pod.status.startTime) : now;
    const address = pod.status?.podIP ?? this.freeAddress();
    const { status, changesAt } = runningStatus(pod, { started: simulated.started, now }, address);
    await this.write(pod, status);
    return changesAt;
  }
}
