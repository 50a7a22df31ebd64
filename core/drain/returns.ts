// Pods that come straight back to a drained node.
import { controllerOf, type KubePod, managersOf } from '../kubernetes/objects.js';
import { CORDON_TAINT, tolerates } from '../kubernetes/taints.js';
import type { Blocker } from '../run/blockers.js';
import { ownerKey, type TrackedPod } from './ledger.js';
import { podBlocker } from './verdict.js';

/** A pod that respects the cordon can still have been bound just before it, so it gets a few chances. */
const LATE_ARRIVALS = 3;

/** Its template names the node, so it never meets the scheduler. */
export const isPinned = (pod: KubePod): boolean => managersOf(pod, 'nodeName').includes('kube-controller-manager');

/** `left` is the tracked pods that are terminating or gone. */
export function hasReturned(pod: KubePod, tracked: TrackedPod | undefined, left: TrackedPod[]): boolean {
  if (!tracked?.late) return false;
  const earlier = left.filter(({ owner }) => owner === ownerKey(pod));
  if (isPinned(pod) || tolerates(pod, CORDON_TAINT)) return earlier.length > 0;
  return earlier.filter(({ late }) => late).length >= LATE_ARRIVALS;
}

export function returnsBlocker(pod: KubePod, seen: boolean): Blocker {
  const owner = controllerOf(pod);
  const name = owner ? `the ${owner.kind} ${owner.name}` : 'whatever creates it';
  const how = isPinned(pod) ? ': it names the node' : tolerates(pod, CORDON_TAINT) ? ': it tolerates the cordon' : '';
  const message = `${name} ${seen ? 'put' : 'will put'} it straight back on the node${how}`;
  return podBlocker('PodReturns', pod, message, 'Change its owner, skip it with a rule, or allow it to stay.', seen);
}
