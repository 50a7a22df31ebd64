// When blockers are news. However they flap, a wait of a year gives at most 20 notices.
import type { Blocker } from '../base/blockers.js';

const FIRST_GAP_MS = 60_000;

type Seen = Pick<Blocker, 'type' | 'object' | 'needsDecision'>;

/** Each decision is news of its own. Of what may clear by itself, only the type is. */
const keyOf = ({ type, object, needsDecision }: Seen): string => (needsDecision ? `${type} ${object}` : type);

/** Paces the notices of one wait, such as a phase of a run. Times are epoch milliseconds. */
export class NoticeThrottle {
  /** Kept when a blocker goes, so that one that keeps coming back is told of in the end. */
  private readonly newsAt = new Map<string, number>();
  private present: string[] = [];
  private quietUntil = 0;
  private told = 0;

  constructor(private readonly blockedForMs: number) {}

  observe(blockers: Seen[], now: number): void {
    this.present = blockers.map(keyOf);
    for (const blocker of blockers) {
      const key = keyOf(blocker);
      if (!this.newsAt.has(key)) this.newsAt.set(key, now + (blocker.needsDecision ? 0 : this.blockedForMs));
    }
  }

  /** When the next notice is due, unless the blockers change. Infinity for never. */
  get dueAt(): number {
    const first = this.present.reduce((least, key) => Math.min(least, this.newsAt.get(key) ?? Infinity), Infinity);
    return Math.max(first, this.quietUntil);
  }

  /** A notice has named all the blockers that are there now. */
  markSent(now: number): void {
    for (const key of this.present) this.newsAt.set(key, Infinity);
    this.quietUntil = now + FIRST_GAP_MS * 2 ** this.told++;
  }
}
