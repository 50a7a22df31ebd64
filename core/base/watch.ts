// A long wait is a series of watches. A watch is an activity that returns when the wait is over or its blockers have
// changed, so that the workflow can show them and start the next watch.
import type { Blocker } from './blockers.js';

export interface WatchInput {
  /** The digest of the blockers that the run shows now. Null asks for a report, whatever they are. */
  shown: string | null;
  /** The watch lasts at least this long before it returns for a mere change of blockers. */
  quietMs: number;
}

export interface WatchResult<T> {
  /** The wait is over. */
  done: boolean;
  outcome: T;
  blockers: Blocker[];
  /** Identifies `blockers`. It is the next watch's `shown`. */
  digest: string;
}

/** The digest of no blockers. */
export const NOTHING_SHOWN = '';

/**
 * The `quietMs` of the watch that follows `count` others. It grows, so that blockers that flap for weeks add only a few
 * hundred activities to a history.
 */
export const quietMsAfter = (count: number): number => Math.round(200 * 1.05 ** count);
