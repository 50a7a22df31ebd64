// Pods that come straight back to a drained node.
import type { Blocker } from '../base/blockers.js';
import { controllerOf, type KubePod } from '../base/kubernetes/objects.js';
import { ignoresCordon, hasFixedNodeName, podBlocker } from './filters.js';
import { ownerKey, type TrackedPod } from './state.js';

/** A pod that respects the cordon can still have been bound just before it, so it gets a few chances. */
const LATE_ARRIVALS = 3;

/** A StatefulSet makes its new pod only once the old one is gone, so an empty node proves nothing at first. */
export const RETURN_MS = 10_000;

/** `left` is the tracked pods that are terminating or gone. */
export function hasReturned(pod: KubePod, tracked: TrackedPod | undefined, left: TrackedPod[]): boolean {
  if (!tracked?.late) return false;
  const earlier = left.filter(({ owner }) => owner === ownerKey(pod));
  if (ignoresCordon(pod)) return earlier.length > 0;
  return earlier.filter(({ late }) => late).length >= LATE_ARRIVALS;
}

export function returnsBlocker(pod: KubePod, seen: boolean): Blocker {
  const owner = controllerOf(pod);
  const name = owner ? `the ${owner.kind} ${owner.name}` : 'whatever creates it';
  const how = hasFixedNodeName(pod) ? ': it names the node' : ignoresCordon(pod) ? ': it tolerates the cordon' : '';
  const message = `${name} ${seen ? 'put' : 'will put'} it straight back on the node${how}`;
  return podBlocker('PodReturns', pod, message, 'Change its owner, skip it with a rule, or allow it to stay.');
}
