import { hasStatus } from '../../../activities/clients/kubernetes/errors.js';
import { messageOf } from '../../../core/base/errors.js';

const RETRY_MS = 1000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A controller's work queue: a few keys at a time, and never one key twice at once. A waiting key is queued once. */
export class WorkQueue {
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
      if (!this.active.has(key)) void this.process(key);
    }
  }

  private async process(key: string): Promise<void> {
    this.waiting.delete(key);
    this.active.add(key);
    clearTimeout(this.timers.get(key));
    this.timers.delete(key);
    const nextAt = await this.work(key).catch((error: unknown) => {
      // Not found and conflict only mean that the watch has not caught up yet.
      if (!hasStatus(error, 404, 409)) console.error(`${key}: ${messageOf(error)}`);
      return Date.now() + RETRY_MS;
    });
    if (nextAt < Infinity) {
      const delay = Math.min(Math.max(nextAt - Date.now(), 1), LONGEST_TIMER_MS);
      this.timers.set(key, setTimeout(() => this.add(key), delay).unref());
    }
    this.active.delete(key);
    this.dispatch();
  }
}
