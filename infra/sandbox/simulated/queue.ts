import { hasStatus } from '../../../activities/clients/kubernetes/errors.js';
import { messageOf } from '../../../core/base/errors.js';

const RETRY_MS = 1000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Works on keys, a few at a time and each by one worker. A key that is added while it waits is worked on once. */
export class Queue {
  private readonly waiting = new Set<string>();
  private readonly active = new Set<string>();
  private readonly timers = new Map<string, NodeJS.Timeout>();

  /** `work` gives the time at which it wants its key again, or Infinity. */
  constructor(
    private readonly atOnce: number,
    private readonly work: (key: string) => Promise<number>,
  ) {}

  add(key: string): void {
    this.waiting.add(key);
    this.dispatch();
  }

  private dispatch(): void {
    for (const key of this.waiting) {
      if (this.active.size >= this.atOnce) return;
      if (!this.active.has(key)) void this.take(key);
    }
  }

  private async take(key: string): Promise<void> {
    this.waiting.delete(key);
    this.active.add(key);
    clearTimeout(this.timers.get(key));
    this.timers.delete(key);
    const again = await this.work(key).catch((error: unknown) => {
      // These only mean that the watch is about to bring news.
      if (!hasStatus(error, 404, 409)) console.error(`${key}: ${messageOf(error)}`);
      return Date.now() + RETRY_MS;
    });
    if (again < Infinity) {
      const delay = Math.min(Math.max(again - Date.now(), 1), LONGEST_TIMER_MS);
      this.timers.set(key, setTimeout(() => this.add(key), delay).unref());
    }
    this.active.delete(key);
    this.dispatch();
  }
}
