// Pods that take long to terminate: first they are shown as slow, and after their grace period as stuck.
import type { Blocker } from '../base/blockers.js';
import { isReady, type KubeNode, type KubePod, nameOf } from '../base/kubernetes/objects.js';
import { podBlocker } from './filters.js';

/** The kubelet needs a moment after the grace period to kill a pod and unmount its volumes. */
const SLACK_MS = 15_000;

const SLOW_SECONDS = 5;

/** When a terminating pod counts as slow. One with a short grace period and no finalizer never does. */
export function slowAt({
  metadata: { deletionTimestamp = '', deletionGracePeriodSeconds = 0, finalizers },
}: KubePod): number {
  if (deletionGracePeriodSeconds <= SLOW_SECONDS && !finalizers) return Infinity;
  return Date.parse(deletionTimestamp) + (SLOW_SECONDS - deletionGracePeriodSeconds) * 1000;
}

export function slowBlocker(pod: KubePod): Blocker {
  const message = `it is shutting down, with a grace period that lasts until ${pod.metadata.deletionTimestamp ?? ''}`;
  return {
    type: 'Terminating',
    object: nameOf(pod),
    message,
    fix: 'It clears once the pod is gone.',
    needsDecision: false,
  };
}

/** When a terminating pod counts as stuck. Its deletionTimestamp is already the end of its grace period. */
export function stuckAt(pod: KubePod, node: KubeNode): number {
  return isReady(node) ? Date.parse(pod.metadata.deletionTimestamp ?? '') + SLACK_MS : 0;
}

export function stuckBlocker(pod: KubePod, node: KubeNode): Blocker {
  const { finalizers = [] } = pod.metadata;
  const force = 'Allowing it force-deletes the pod, though its process may live on.';
  if (!isReady(node)) {
    const fix = `Bring the kubelet back, or declare the machine powered off. ${force}`;
    return podBlocker('StuckTerminating', pod, 'it stays Terminating, since the node is not Ready', fix);
  }
  const cause = finalizers.length > 0 ? `; it has the finalizers ${finalizers.join(', ')}` : '';
  const message = `it is still Terminating after its grace period${cause}`;
  return podBlocker('StuckTerminating', pod, message, `Look at its events and finalizers. ${force}`);
}
