import { createHash } from 'node:crypto';
import { type Blocker, sortBlockers } from '../../core/base/blockers.js';
import { NOTHING_SHOWN, type WatchInput, type WatchResult } from '../../core/base/watch.js';
import type { Watches } from '../clients/kubernetes/watches.js';

export interface Observation<T> {
  outcome: T;
  blockers: Blocker[];
  /** A change of this is news too. */
  progress?: number;
  /** Nobody has to act on it, so it can wait for a moment. */
  routine?: boolean;
  done?: boolean;
  /** The run must hear of the outcome before the wait can go on. */
  urgent?: boolean;
  /** When to look again even if nothing changes, in epoch milliseconds. */
  wakeAt?: number;
}

/** Blockers that come and go within this time are not worth a report. */
const SETTLE_MS = 150;
/** Each report costs a new pass, with its lists and watches. */
const ROUTINE_MS = 3000;

function digestOf(blockers: Blocker[], progress = 0): string {
  if (blockers.length === 0 && progress === 0) return NOTHING_SHOWN;
  return createHash('sha256')
    .update(JSON.stringify([blockers, progress]))
    .digest('hex')
    .slice(0, 16);
}

/** Looks again at each change, until the wait is done or the blockers differ from those that the run shows. */
export async function watchUntilChanged<T>(
  watches: Watches,
  { shown, quietMs }: WatchInput,
  look: () => Observation<T> | Promise<Observation<T>>,
): Promise<WatchResult<T>> {
  const began = Date.now();
  let differsSince = Infinity;
  for (;;) {
    const { outcome, done = false, urgent = false, wakeAt = Infinity, ...seen } = await look();
    const blockers = sortBlockers(seen.blockers);
    const digest = digestOf(blockers, seen.progress);
    const quiet = shown === null ? 0 : Math.max(quietMs, seen.routine ? ROUTINE_MS : 0);
    differsSince = digest === shown ? Infinity : Math.min(differsSince, Date.now());
    const reportAt = Math.max(differsSince + SETTLE_MS, began + quiet);
    if (done || urgent || Date.now() >= reportAt) return { done, outcome, blockers, digest };
    await watches.changed(Math.min(wakeAt, reportAt));
  }
}
