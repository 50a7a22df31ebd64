// Why a probe pod does not start.
import type { CoreV1Event } from '@kubernetes/client-node';
import type { KubePod, Stored } from '../kubernetes/objects.js';
import type { CheckResult } from '../run/record.js';
import type { Daemon } from './daemon-sets.js';

/** A fault of the node fails the check. Any other cause leaves the node untried. */
const OUTCOMES = {
  ClassMissing: 'not-exercised',
  Refused: 'not-exercised',
  OverQuota: 'not-exercised',
  Unschedulable: 'not-exercised',
  ImageNotPulled: 'not-exercised',
  ClaimNotBound: 'not-exercised',
  HandlerNotConfigured: 'failed',
  SandboxFailed: 'failed',
  VolumeNotMounted: 'failed',
  ContainerNotCreated: 'failed',
} as const;

export interface Cause {
  cause: keyof typeof OUTCOMES;
  message: string;
}

export type Warning = Stored<CoreV1Event>;

/** Waiting will not cure these. */
export const isFinal = ({ cause }: Cause): boolean =>
  ['ClassMissing', 'Refused', 'HandlerNotConfigured'].includes(cause);

/** A device plugin, a network plugin or a storage driver that the gate keeps off would show as one of these. */
export const mayNeedDaemon = ({ cause, message }: Cause): boolean =>
  cause === 'VolumeNotMounted' ||
  (cause === 'SandboxFailed' && message.includes('network')) ||
  (cause === 'Unschedulable' && /Insufficient \S+\//.test(message));

/** `keptOff` are the DaemonSets that may be behind it. */
export function causeResult({ cause, message }: Cause, keptOff: Daemon[] = []): CheckResult {
  const gatedDaemonSets = keptOff.map(({ name }) => name);
  const hint = keptOff.length > 0 ? ` (DaemonSetGated: it may need ${gatedDaemonSets.join(', ')})` : '';
  const evidence = { cause, gatedDaemonSets };
  return { outcome: OUTCOMES[cause], message: `The probe did not start: ${message}${hint}`, evidence };
}

/** From the API server's refusal to create the pod. */
export function refusalCause(refusal: string): Cause {
  const missing = /RuntimeClass "([^"]+)" not found/.exec(refusal)?.[1];
  if (missing) return { cause: 'ClassMissing', message: `the RuntimeClass ${missing} does not exist (Forbidden)` };
  return { cause: 'Refused', message: `Kubernetes refuses its pod: ${refusal}` };
}

const timeOf = ({ lastTimestamp, metadata }: Warning): number =>
  Date.parse(lastTimestamp ?? metadata.creationTimestamp ?? '');

/** Each try has a sandbox ID of its own, which would make one cause look like ever new ones. */
const gist = (message = 'no reason given'): string => message.replace(/\b[0-9a-f]{64}\b/g, '…').slice(0, 1000);

/** For a Pending pod. Warnings can be lost, late or stale, so one counts only where the pod's status agrees. */
export function pendingCause(pod: KubePod, warnings: Warning[]): Cause | undefined {
  const { conditions = [], initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const latest = (test: (warning: Warning) => boolean): Warning | undefined =>
    warnings.filter(test).toSorted((a, b) => timeOf(b) - timeOf(a))[0];

  if (!pod.spec?.nodeName) {
    const claims = (pod.spec?.volumes ?? []).map(({ name }) => `${pod.metadata.name}-${name}`);
    const unbound = latest(({ involvedObject }) => claims.includes(involvedObject.name ?? ''));
    if (unbound) return { cause: 'ClaimNotBound', message: `its claim gets no volume: ${gist(unbound.message)}` };
    const refusal = conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
    return refusal && { cause: 'Unschedulable', message: `its pod cannot be scheduled: ${gist(refusal.message)}` };
  }

  const statuses = [...initContainerStatuses, ...containerStatuses];
  for (const { image, state: { waiting } = {} } of statuses) {
    const reason = waiting?.reason ?? '';
    // The kubelet alternates between two reasons for this one cause.
    if (reason.includes('Image')) return { cause: 'ImageNotPulled', message: `the image ${image} cannot be pulled` };
    if (waiting?.message) return { cause: 'ContainerNotCreated', message: `${reason}: ${gist(waiting.message)}` };
  }

  const hasSandbox = conditions.some(({ type, status }) => type === 'PodReadyToStartContainers' && status === 'True');
  if (hasSandbox || statuses.some(({ state }) => !state?.waiting)) return undefined;
  const warning = latest(
    ({ involvedObject, reason = '' }) =>
      involvedObject.uid === pod.metadata.uid && /^Failed(CreatePodSandBox|Mount|AttachVolume)$/.test(reason),
  );
  if (!warning) return undefined;
  const detail = gist(warning.message);
  if (warning.reason !== 'FailedCreatePodSandBox') {
    return { cause: 'VolumeNotMounted', message: `a volume cannot be mounted: ${detail}` };
  }
  const handler = /no runtime for "([^"]*)" is configured/.exec(detail)?.[1];
  return handler === undefined
    ? { cause: 'SandboxFailed', message: `its sandbox cannot be created: ${detail}` }
    : { cause: 'HandlerNotConfigured', message: `the handler ${handler} is not configured on the node` };
}
