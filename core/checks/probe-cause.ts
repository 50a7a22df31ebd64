// Why a probe pod does not start.
import type { PendingCause } from '../jobs/pending-cause.js';
import type { NodeDaemonSet } from './daemon-sets.js';
import type { CheckResult } from './result.js';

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

/** Waiting will not cure these. */
export const isFinal = ({ cause }: PendingCause): boolean =>
  ['ClassMissing', 'Refused', 'HandlerNotConfigured'].includes(cause);

/** A device plugin, a network plugin or a storage driver that the gate keeps off would show as one of these. */
export const mayNeedDaemon = ({ cause, message }: PendingCause): boolean =>
  cause === 'VolumeNotMounted' ||
  (cause === 'SandboxFailed' && message.includes('network')) ||
  (cause === 'Unschedulable' && /Insufficient \S+\//.test(message));

/** `keptOff` are the DaemonSets that may be behind it. */
export function causeResult({ cause, message }: PendingCause, keptOff: NodeDaemonSet[] = []): CheckResult {
  const gatedDaemonSets = keptOff.map(({ name }) => name);
  const hint = keptOff.length > 0 ? ` (DaemonSetGated: it may need ${gatedDaemonSets.join(', ')})` : '';
  const evidence = { cause, gatedDaemonSets };
  return { outcome: OUTCOMES[cause], message: `The probe did not start: ${message}${hint}`, evidence };
}

/** From the API server's refusal to create the pod. */
export function refusalCause(refusal: string): PendingCause {
  const missing = /RuntimeClass "([^"]+)" not found/.exec(refusal)?.[1];
  if (missing) return { cause: 'ClassMissing', message: `the RuntimeClass ${missing} does not exist (Forbidden)` };
  return { cause: 'Refused', message: `Kubernetes refuses its pod: ${refusal}` };
}
