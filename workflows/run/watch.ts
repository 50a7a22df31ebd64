import type { Activities } from '../../activities/index.js';
import type { Blocker } from '../../core/base/blockers.js';
import { NOTHING_SHOWN, quietMsAfter, type WatchInput, type WatchResult } from '../../core/base/watch.js';
import type { Board } from './board.js';
import { call, type CallOptions } from './call.js';

/** One wait of a run, made of passes. It keeps the wait's blockers on the board. */
export class Watch {
  blockers: Blocker[] = [];
  private shown: string | null = NOTHING_SHOWN;
  private passes = 0;

  constructor(private readonly board: Board) {}

  /** Runs passes until one is done. `onReport` hears of each, before the next begins. */
  async follow<T>(
    options: Omit<CallOptions, 'long'>,
    pass: (activities: Activities, pass: WatchInput) => Promise<WatchResult<T>>,
    onReport?: (report: WatchResult<T>) => Promise<void> | void,
  ): Promise<T> {
    for (;;) {
      const quietMs = quietMsAfter(this.passes++);
      const report = await call(this.board, { ...options, long: true }, (activities, troubled) =>
        pass(activities, { shown: troubled ? null : this.shown, quietMs }),
      );
      this.show(report.blockers, report.digest);
      await onReport?.(report);
      if (report.done) return report.outcome;
    }
  }

  /** Takes some blockers off the board at once, and has the next pass report afresh. */
  drop(test: (blocker: Blocker) => boolean): void {
    this.show(
      this.blockers.filter((blocker) => !test(blocker)),
      null,
    );
  }

  clear(): void {
    this.show([], NOTHING_SHOWN);
  }

  private show(blockers: Blocker[], digest: string | null): void {
    this.blockers = blockers;
    this.shown = digest;
    this.board.show(this, blockers);
  }
}
