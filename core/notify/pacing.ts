// Decides when blockers are worth a notice. However they flap, a wait of a year gives at most 20 notices.
import type { Blocker } from '../base/blockers.js';

const FIRST_GAP_MS = 60_000;

type BlockerIdentity = Pick<Blocker, 'type' | 'object' | 'needsDecision'>;

/** A blocker that needs a decision gets its own notice. Those that may clear by themselves share one for each type. */
const keyOf = ({ type, object, needsDecision }: BlockerIdentity): string =>
  needsDecision ? `${type} ${object}` : type;

/** Paces the notices of one wait, such as a phase of a run. Times are epoch milliseconds. */
export class NoticeThrottle {
  /** When each blocker is due for a notice. An entry outlives its blocker, so that a flapping one gets there too. */
  private readonly dueAtByKey = new Map<string, number>();
  private present: string[] = [];
  private quietUntil = 0;
  private sent = 0;

  constructor(private readonly blockedForMs: number) {}

  /** Records the current blockers. One that needs a decision is due at once, any other after `blockedForMs`. */
  observe(blockers: BlockerIdentity[], now: number): void {
    this.present = blockers.map(keyOf);
    for (const blocker of blockers) {
      const key = keyOf(blocker);
      if (!this.dueAtByKey.has(key)) this.dueAtByKey.set(key, now + (blocker.needsDecision ? 0 : this.blockedForMs));
    }
  }

  /** When the next notice is due, unless the blockers change. Infinity for never. */
  get dueAt(): number {
    const first = this.present.reduce((least, key) => Math.min(least, this.dueAtByKey.get(key) ?? Infinity), Infinity);
    return Math.max(first, this.quietUntil);
  }

  /** Records that a notice has named all the current blockers. The gap before the next one doubles each time. */
  markSent(now: number): void {
    for (const key of this.present) this.dueAtByKey.set(key, Infinity);
    this.quietUntil = now + FIRST_GAP_MS * 2 ** this.sent++;
  }
}
