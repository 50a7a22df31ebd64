import { defineSearchAttributeKey } from '@temporalio/common';
import {
  log,
  patched,
  setCurrentDetails,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { type Blocker, groupBlockers } from '../../core/base/blockers.js';
import type { IgnoredSignal } from '../../core/base/signals.js';
import { BLOCKERS_MEMO_KEY, type Checkpoint, MEMO_KEY } from '../../core/contract/checkpoint.js';
import { detailsOf } from '../../core/contract/describe.js';
import { END_PHASES, type Phase, type RunRecord, type RunStatus, type Wait } from '../../core/contract/record.js';
import { SEARCH_ATTRIBUTES } from '../../core/contract/temporal.js';
import { UNKNOWN_USER } from '../../core/gate/stamp.js';
import type { Herald } from './herald.js';

const BLOCKERS_OF_A_TYPE = 20;
const IGNORED = 20;

export const now = (): string => new Date().toISOString();

/** What a run shows of itself: its record, its status query, its details in the UI, its memo. */
export class Board {
  readonly record: RunRecord;
  checkpoint: Checkpoint;
  token?: string;
  searchable = false;
  herald?: Herald;
  private readonly waits = new Set<Wait>();
  private readonly blockersBySource = new Map<object, RunStatus['blockers']>();
  private ignored: IgnoredSignal[] = [];
  private stored = { memo: '', phase: '' };
  private blockedSince: Record<string, string> = {};

  constructor(phase: Phase) {
    const { workflowType: workflow, workflowId, runId } = workflowInfo();
    this.record = {
      workflow,
      workflowId,
      runId,
      node: '',
      by: UNKNOWN_USER,
      phase,
      phases: [{ phase, startedAt: now() }],
      evicted: [],
      skipped: [],
      waivers: [],
      steps: [],
      checks: [],
      notes: [],
    };
    this.checkpoint = { node: '', phase };
  }

  get blockers(): RunStatus['blockers'] {
    return [...this.blockersBySource.values()].flat();
  }

  status(): RunStatus {
    const groups = groupBlockers(this.blockers, BLOCKERS_OF_A_TYPE);
    return {
      ...this.record,
      since: this.record.phases.at(-1)?.startedAt ?? '',
      blockers: groups.flatMap(({ shown }) => shown),
      blockerCounts: Object.fromEntries(groups.map(({ type, shown, more }) => [type, shown.length + more])),
      waiting: [...this.waits],
      ignored: this.ignored,
      token: this.token,
    };
  }

  enter(phase: Phase): void {
    const current = this.record.phases.at(-1);
    if (current?.phase === phase) return;
    if (current) current.endedAt = now();
    this.record.phases.push({ phase, startedAt: now() });
    this.record.phase = phase;
    this.logPhase();
  }

  logPhase(): void {
    const { node, phase, error, message } = this.record;
    if (!(END_PHASES as readonly Phase[]).includes(phase)) {
      log.info(`The phase is ${phase}.`, { event: 'phase', node, phase });
      return;
    }
    const fields = { event: 'run-ended', node, phase, errorType: error?.type };
    log[phase === 'failed' ? 'warn' : 'info'](`The run ended as ${phase}. ${message ?? ''}`.trim(), fields);
  }

  /** Replaces the blockers from one source. One that was there before keeps its time. */
  show(source: object, blockers: Blocker[]): void {
    const key = ({ type, object, uid }: Blocker): string => `${type} ${uid ?? object}`;
    const since = new Map(this.blockersBySource.get(source)?.map((blocker) => [key(blocker), blocker.since]));
    const dated = blockers.map((blocker) => ({ ...blocker, since: since.get(key(blocker)) ?? now() }));
    if (dated.length > 0) this.blockersBySource.set(source, dated);
    else this.blockersBySource.delete(source);
    this.herald?.blockersChanged();
    this.publishBlockerTypes();
    this.redraw();
  }

  ignore(signal: string, reason: string): void {
    this.ignored = [...this.ignored, { signal: signal.slice(0, 100), reason, at: now() }].slice(-IGNORED);
    this.redraw();
  }

  /** Says what the run waits for, for as long as it does. */
  async waiting<T>(wait: Omit<Wait, 'since'>, until: () => Promise<T>): Promise<T> {
    const entry = { ...wait, since: now() };
    this.waits.add(entry);
    this.herald?.waitsFor(entry);
    this.publish();
    try {
      return await until();
    } finally {
      this.waits.delete(entry);
      this.redraw();
    }
  }

  /** Called before each wait rather than at each change, so that a phase with nothing to do costs no events. */
  publish(): void {
    const { node, phase } = this.record;
    const checkpoint = { ...this.checkpoint, node, phase };
    const memo = JSON.stringify(checkpoint);
    if (memo !== this.stored.memo) upsertMemo({ [MEMO_KEY]: checkpoint });
    this.stored.memo = memo;
    if (this.searchable && phase !== this.stored.phase) {
      upsertSearchAttributes([
        { key: defineSearchAttributeKey(SEARCH_ATTRIBUTES.node, 'KEYWORD'), value: node },
        { key: defineSearchAttributeKey(SEARCH_ATTRIBUTES.phase, 'KEYWORD'), value: phase },
      ]);
      this.stored.phase = phase;
    }
    this.redraw();
  }

  /** Only their types, which change far less often than the blockers do. */
  private publishBlockerTypes(): void {
    const types = [...new Set(this.blockers.map(({ type }) => type))].sort();
    if (types.join() === Object.keys(this.blockedSince).join()) return;
    this.blockedSince = Object.fromEntries(types.map((type) => [type, this.blockedSince[type] ?? now()]));
    const { node, phase } = this.record;
    log.info(`Blockers: ${types.join(', ') || 'none'}.`, { event: 'blockers', node, phase });
    if (patched('blockers-in-memo')) upsertMemo({ [BLOCKERS_MEMO_KEY]: this.blockedSince });
  }

  private redraw(): void {
    setCurrentDetails(detailsOf(this.status()));
  }
}
