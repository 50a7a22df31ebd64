import type { Activities } from '../../activities/index.js';
import type { Blocker } from '../../core/base/blockers.js';
import { NOTHING_SHOWN, quietMsAfter, type WatchInput, type WatchResult } from '../../core/base/watch.js';
import { callActivity, type CallOptions } from './activities.js';
import type { Status } from './status.js';

export interface WatchOptions<T> extends Omit<CallOptions, 'long'> {
  /** Receives each result, before the activity is called again. */
  onResult?: (result: WatchResult<T>) => Promise<void> | void;
}

/**
 * A wait on the cluster. Its activity watches Kubernetes, and returns only when the wait is over or the blockers have
 * changed. So a wait of a week adds little to the history, and the status is still current.
 */
export class Watch {
  blockers: Blocker[] = [];
  /** The digest of `blockers`, by which the activity knows what the status shows already. */
  private shown: string | null = NOTHING_SHOWN;
  private calls = 0;

  constructor(private readonly status: Status) {}

  /** Calls the activity again and again, until it says that the wait is over. */
  async untilDone<T>(
    { onResult, ...options }: WatchOptions<T>,
    invoke: (activities: Activities, input: WatchInput) => Promise<WatchResult<T>>,
  ): Promise<T> {
    for (;;) {
      const quietMs = quietMsAfter(this.calls++);
      const result = await callActivity(this.status, { ...options, long: true }, (activities, retrying) =>
        invoke(activities, { shown: retrying ? null : this.shown, quietMs }),
      );
      this.show(result.blockers, result.digest);
      await onResult?.(result);
      if (result.done) return result.outcome;
    }
  }

  /** Takes some blockers out of the status at once. The next call of the activity reports whatever it finds. */
  removeBlockers(matches: (blocker: Blocker) => boolean): void {
    const remaining = this.blockers.filter((blocker) => !matches(blocker));
    this.show(remaining, null);
  }

  clearBlockers(): void {
    this.show([], NOTHING_SHOWN);
  }

  private show(blockers: Blocker[], digest: string | null): void {
    this.blockers = blockers;
    this.shown = digest;
    this.status.setBlockers(this, blockers);
  }
}
