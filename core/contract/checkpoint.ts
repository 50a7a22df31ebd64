import { fingerprint } from '../base/fingerprint.js';
import type { GateState, Hold } from '../gate/state.js';
import type { Phase } from './record.js';

/** The key of the memo in which a run keeps its checkpoint. A memo can be read however the run ended. */
export const MEMO_KEY = 'haulout';

/** The key of the memo that says since when a run has had each type of blocker. The metrics read it. */
export const BLOCKERS_MEMO_KEY = 'hauloutBlockers';

/** How far a run got: what `retry` starts from. */
export interface Checkpoint {
  node: string;
  phase: Phase;
  uid?: string;
  hold?: Hold | null;
  /** The node as the first attempt found it. */
  found?: GateState;
  /** A rollout or a trigger started it, so a retry too leaves alone the pods that may not be evicted. */
  unattended?: boolean;
  drained?: boolean;
  workBegun?: boolean;
  /** Fingerprints of the work steps that are done, in order. */
  workDone?: string[];
  /** Commands that are not repeatable, and that were started but never seen to end. */
  unknown?: string[];
  /** Those of them that took effect, according to the person who retried. */
  assumedDone?: string[];
  /** A reboot that was asked for, and not yet seen to end. */
  reboot?: { place: string; fromBootId: string };
  /** The `finally` steps have yet to run. */
  finallyOwed?: boolean;
  released?: boolean;
}

/** How many of these steps, from the first, an earlier attempt has done. `done` are its steps' fingerprints. */
export function stepsDone(steps: unknown[], done: string[] = []): number {
  const next = steps.findIndex((step, index) => fingerprint(step) !== done[index]);
  return next < 0 ? steps.length : next;
}
