import { isFinished, type KubePod } from '../../../core/base/kubernetes/objects.js';
import { LOOPBACK } from '../../temporal/ports.js';
import { type Condition, conditionOf, timestamp, withConditions } from './conditions.js';
import { type Clock, type ContainerStatus, containerStatus } from './container-status.js';

type PodStatus = NonNullable<KubePod['status']>;

const condition = (type: string, isTrue: boolean): Condition => ({ type, status: isTrue ? 'True' : 'False' });

function phaseOf(containers: ContainerStatus[]): string {
  const codes = containers.map(({ state }) => state?.terminated?.exitCode);
  if (codes.includes(undefined)) return 'Running';
  return codes.every((code) => code === 0) ? 'Succeeded' : 'Failed';
}

/** The parts of a status that show whether it has changed. Times are left out, or every status would look new. */
function comparable({ phase, conditions, containerStatuses = [] }: PodStatus = {}): string {
  const containers = containerStatuses.map(({ ready, restartCount, state }) => [
    ready,
    restartCount,
    Object.keys(state ?? {}),
  ]);
  return JSON.stringify([phase, conditionOf(conditions, 'Ready')?.status, containers]);
}

/** The status to write for a pod on a live node, if it has changed, and the time at which it changes next. */
export function runningStatus(pod: KubePod, clock: Clock, podIP: string): { status?: PodStatus; changesAt: number } {
  if (isFinished(pod)) return { changesAt: Infinity };
  const containers = (pod.spec?.containers ?? []).map((container) => containerStatus(pod, container, clock));
  const containerStatuses = containers.map(({ status }) => status);
  const containersReady = containerStatuses.every(({ ready }) => ready);
  const gatesOpen = (pod.spec?.readinessGates ?? []).every(
    ({ conditionType }) => conditionOf(pod.status?.conditions, conditionType)?.status === 'True',
  );
  const ours = [
    condition('PodScheduled', true),
    condition('Initialized', true),
    condition('ContainersReady', containersReady),
    condition('Ready', containersReady && gatesOpen),
  ];
  const status = {
    phase: phaseOf(containerStatuses),
    startTime: timestamp(clock.started),
    hostIP: LOOPBACK,
    podIP,
    podIPs: [{ ip: podIP }],
    conditions: withConditions(pod.status?.conditions, ours, clock.now),
    containerStatuses,
  };
  const changesAt = Math.min(...containers.map((container) => container.changesAt));
  return comparable(status) === comparable(pod.status) ? { changesAt } : { status, changesAt };
}

export function unreadyStatus(pod: KubePod, now: number): PodStatus {
  return { conditions: withConditions(pod.status?.conditions, [condition('Ready', false)], now) };
}

/** Marks a deleted pod Failed if a finalizer keeps it in the API, since its owner, such as a Job, waits for its end. */
export function killedStatus(pod: KubePod, now: number): PodStatus | undefined {
  if (isFinished(pod) || !pod.metadata.finalizers?.length) return undefined;
  const state = { terminated: { exitCode: 137, reason: 'Error', finishedAt: timestamp(now) } };
  const containerStatuses = pod.status?.containerStatuses?.map((container) =>
    container.state?.terminated ? container : { ...container, ready: false, started: false, state },
  );
  return { ...unreadyStatus(pod, now), phase: 'Failed', containerStatuses };
}
