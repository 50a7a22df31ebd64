import type { CoreV1Event } from '@kubernetes/client-node';
import { hasCondition, type KubePod, type Stored } from '../base/kubernetes/objects.js';

/** Why a pod does not start. */
export interface PendingCause {
  cause:
    | 'ClassMissing'
    | 'Refused'
    | 'OverQuota'
    | 'Unschedulable'
    | 'ImageNotPulled'
    | 'ClaimNotBound'
    | 'HandlerNotConfigured'
    | 'SandboxFailed'
    | 'VolumeNotMounted'
    | 'ContainerNotCreated';
  message: string;
}

export type WarningEvent = Stored<CoreV1Event>;

const timeOf = ({ lastTimestamp, metadata }: WarningEvent): number =>
  Date.parse(lastTimestamp ?? metadata.creationTimestamp ?? '');

/**
 * Shortens a message, and drops the sandbox's ID. Each try has a new one, which would make one cause look like many.
 */
const stableMessage = (message = 'no reason given'): string => message.replace(/\b[0-9a-f]{64}\b/g, '…').slice(0, 1000);

/**
 * Finds why a pod is Pending. Warning events can be lost, late or stale, so one counts only where the status agrees.
 */
export function pendingCause(pod: KubePod, warnings: WarningEvent[]): PendingCause | undefined {
  const { conditions = [], initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const latest = (test: (warning: WarningEvent) => boolean): WarningEvent | undefined =>
    warnings.filter(test).toSorted((a, b) => timeOf(b) - timeOf(a))[0];

  if (!pod.spec?.nodeName) {
    const claims = (pod.spec?.volumes ?? []).map(({ name }) => `${pod.metadata.name}-${name}`);
    const unbound = latest(({ involvedObject }) => claims.includes(involvedObject.name ?? ''));
    if (unbound)
      return { cause: 'ClaimNotBound', message: `its claim gets no volume: ${stableMessage(unbound.message)}` };
    const refusal = conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
    return (
      refusal && { cause: 'Unschedulable', message: `its pod cannot be scheduled: ${stableMessage(refusal.message)}` }
    );
  }

  const statuses = [...initContainerStatuses, ...containerStatuses];
  for (const { image, state: { waiting } = {} } of statuses) {
    const reason = waiting?.reason ?? '';
    // The kubelet alternates between two reasons for this one cause.
    if (reason.includes('Image')) return { cause: 'ImageNotPulled', message: `the image ${image} cannot be pulled` };
    if (waiting?.message)
      return { cause: 'ContainerNotCreated', message: `${reason}: ${stableMessage(waiting.message)}` };
  }

  const hasSandbox = hasCondition(pod, 'PodReadyToStartContainers');
  if (hasSandbox || statuses.some(({ state }) => !state?.waiting)) return undefined;
  const warning = latest(
    ({ involvedObject, reason = '' }) =>
      involvedObject.uid === pod.metadata.uid && /^Failed(CreatePodSandBox|Mount|AttachVolume)$/.test(reason),
  );
  if (!warning) return undefined;
  const detail = stableMessage(warning.message);
  if (warning.reason !== 'FailedCreatePodSandBox') {
    return { cause: 'VolumeNotMounted', message: `a volume cannot be mounted: ${detail}` };
  }
  const handler = /no runtime for "([^"]*)" is configured/.exec(detail)?.[1];
  return handler === undefined
    ? { cause: 'SandboxFailed', message: `its sandbox cannot be created: ${detail}` }
    : { cause: 'HandlerNotConfigured', message: `the handler ${handler} is not configured on the node` };
}
