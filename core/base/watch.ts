// A wait is a series of passes. Each is one activity that watches until it is done or has news for the run.
import type { Blocker } from './blockers.js';

export interface WatchInput {
  /** The digest of the blockers that the run shows now. Null asks for a report, whatever they are. */
  shown: string | null;
  /** A change of blockers is no news until the pass has lasted this long. */
  quietMs: number;
}

export interface WatchResult<T> {
  /** The wait is over. */
  done: boolean;
  outcome: T;
  blockers: Blocker[];
  digest: string;
}

/** The digest of no blockers. */
export const NOTHING_SHOWN = '';

/** Grows with each pass, so that blockers that flap for weeks still add only a few hundred passes to a history. */
export const quietMsAfter = (count: number): number => Math.round(200 * 1.05 ** count);
