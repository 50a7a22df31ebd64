import { setCurrentDetails } from '@temporalio/workflow';
import { blockerSummary } from '../../core/base/blocker-text.js';
import type { Blocker } from '../../core/base/blockers.js';
import { codeSpan } from '../../core/base/escape.js';
import { didYouMean } from '../../core/base/input/suggest.js';
import type { IgnoredSignal } from '../../core/base/signals.js';
import { now } from './workflow.js';

export type DatedBlocker = Blocker & { since: string };

/** The part of a status that a workflow may carry over when it continues as new. */
export interface StatusState {
  ignored: IgnoredSignal[];
  /** When each present blocker was first seen, by its type and object. */
  since: Record<string, string>;
}

const MAX_IGNORED = 20;

const keyOf = ({ type, object, uid }: Blocker): string => `${type} ${uid ?? object}`;

/** The details of a workflow that has nothing else to show. */
export const listBlockers = (blockers: Blocker[]): string =>
  blockers.length > 0 ? codeSpan(blockerSummary(blockers)) : '';

/** What a workflow shows of itself: its blockers, the signals that did not count, and its details in the Temporal UI. */
export class Status {
  private readonly blockersBySource = new Map<object, Blocker[]>();

  constructor(
    /** Renders the details, as markdown. */
    private readonly describe: (blockers: DatedBlocker[]) => string = listBlockers,
    private readonly carried: StatusState = { ignored: [], since: {} },
  ) {}

  get blockers(): DatedBlocker[] {
    return this.undatedBlockers().map((blocker) => ({
      ...blocker,
      since: this.carried.since[keyOf(blocker)] ?? now(),
    }));
  }

  get ignored(): IgnoredSignal[] {
    return this.carried.ignored;
  }

  /** Replaces the blockers that come from one source, which may be any object. One that stays keeps its time. */
  setBlockers(source: object, blockers: Blocker[]): void {
    if (blockers.length > 0) this.blockersBySource.set(source, blockers);
    else this.blockersBySource.delete(source);
    this.redraw();
  }

  /** Records a signal that did not count. A signal has no reply, so this is the only way to tell its sender. */
  ignoreSignal(signal: string, reason: string): void {
    this.carried.ignored = [...this.ignored, { signal: signal.slice(0, 100), reason, at: now() }].slice(-MAX_IGNORED);
    this.redraw();
  }

  ignoreUnknownSignal(signal: string, known: string[]): void {
    this.ignoreSignal(signal, `There is no such signal (${didYouMean(signal, known)}).`);
  }

  /** Brings all that is shown up to date. It is called before each activity and each wait. */
  publish(): void {
    this.redraw();
  }

  protected undatedBlockers(): Blocker[] {
    return [...this.blockersBySource.values()].flat();
  }

  /** Updates the details, which adds nothing to the history. */
  protected redraw(): void {
    const { blockers } = this;
    this.carried.since = Object.fromEntries(blockers.map((blocker) => [keyOf(blocker), blocker.since]));
    setCurrentDetails(this.describe(blockers));
  }
}
