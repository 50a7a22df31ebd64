import { fingerprint } from '../base/fingerprint.js';
import type { GateState, Hold } from '../gate/state.js';
import type { Phase } from './record.js';

/** The key of the memo in which a run keeps its checkpoint. A memo can be read however the run ended. */
export const MEMO_KEY = 'haulout';

/** Of the memo that says since when a run has had each type of blocker. Metrics read it. */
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
  /** Commands that are not repeatable, and that began with no known end. */
  unknown?: string[];
  /** Those of them that the person who retried says took effect. */
  assumedDone?: string[];
  /** A reboot that was asked for, and not yet seen to end. */
  reboot?: { place: string; fromBootId: string };
  /** The `finally` steps have yet to run. */
  finallyOwed?: boolean;
  released?: boolean;
}

/** How many of these steps an earlier attempt has done. */
export function stepsDone(steps: unknown[], done: string[] = []): number {
  const next = steps.findIndex((step, index) => fingerprint(step) !== done[index]);
  return next < 0 ? steps.length : next;
}
