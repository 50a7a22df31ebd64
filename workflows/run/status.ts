import { defineSearchAttributeKey } from '@temporalio/common';
import {
  CancellationScope,
  log,
  patched,
  setHandler,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { type Blocker, groupBlockers } from '../../core/base/blockers.js';
import { BLOCKERS_MEMO_KEY } from '../../core/contract/checkpoint.js';
import { detailsOf } from '../../core/contract/describe.js';
import { blockedNotice, endNotice, waitingNotice } from '../../core/contract/notices.js';
import {
  END_PHASES,
  type EndPhase,
  type Phase,
  type RunRecord,
  type RunStatus,
  type Wait,
} from '../../core/contract/record.js';
import { SEARCH_ATTRIBUTES } from '../../core/contract/temporal.js';
import { UNKNOWN_USER } from '../../core/gate/stamp.js';
import type { NotifySettings } from '../../core/notify/settings.js';
import { status } from '../messages.js';
import { Notifier } from '../runtime/notifier.js';
import { Status } from '../runtime/status.js';
import { now } from '../runtime/workflow.js';
import type { RunCheckpoint } from './checkpoint.js';

const MAX_BLOCKERS_OF_A_TYPE = 20;

/** The status of a run on one node: its record and its waits, for the query, the UI, the log and the receivers. */
export class NodeRunStatus extends Status {
  readonly record: Readonly<RunRecord>;
  /** Tells a verdict on this burn-in from one on an earlier attempt's. */
  burnInToken?: string;
  private readonly waits = new Set<Wait>();
  private notifier?: Notifier;
  private searchable = false;
  /** The phase that the search attributes show, and the one in which blockers last changed. */
  private readonly lastPhase: { indexed?: Phase; blocked?: Phase } = {};
  private blockedSinceByType: Record<string, string> = {};

  constructor(
    phase: Phase,
    private readonly checkpoint: RunCheckpoint,
  ) {
    super(() => detailsOf(this.snapshot()));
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
    setHandler(status, () => this.snapshot(), { description: 'The phase, the blockers and what the run waits for.' });
  }

  /** The answer to the `status` query. */
  snapshot(): RunStatus {
    const groups = groupBlockers(this.blockers, MAX_BLOCKERS_OF_A_TYPE);
    return {
      ...this.record,
      since: this.record.phases.at(-1)?.startedAt ?? '',
      blockers: groups.flatMap(({ shown }) => shown),
      blockerCounts: Object.fromEntries(groups.map(({ type, shown, more }) => [type, shown.length + more])),
      waiting: [...this.waits],
      ignored: this.ignored,
      token: this.burnInToken,
    };
  }

  /** Turns on search attributes and notices, once the run knows whether this installation has them. */
  configure(searchable: boolean, notify: NotifySettings | undefined): void {
    this.searchable = searchable;
    if (!notify || this.notifier) return;
    const notifier = (this.notifier = new Notifier(notify));
    void CancellationScope.nonCancellable(() => notifier.keepSendingBlockers(() => blockedNotice(this.snapshot())));
  }

  /** Sets fields of the record. */
  update(fields: Partial<RunRecord>): void {
    Object.assign(this.record, fields);
  }

  /** Adds to a list in the record. */
  append<List extends 'notes' | 'steps' | 'checks' | 'waivers'>(list: List, ...items: RunRecord[List]): void {
    this.update({ [list]: [...this.record[list], ...items] });
  }

  enterPhase(phase: Phase): void {
    const current = this.record.phases.at(-1);
    if (current?.phase === phase) return;
    if (current) current.endedAt = now();
    this.update({ phase, phases: [...this.record.phases, { phase, startedAt: now() }] });
    this.logPhase();
  }

  /** Publishes the final phase and notifies the receivers. `routine` is for a run whose rollout reports on it. */
  async end(phase: EndPhase, routine: boolean): Promise<void> {
    this.enterPhase(phase);
    this.publish();
    await this.notifier?.sendLast(endNotice(this.record, routine));
  }

  /** Shows what the run waits for, for as long as `wait` runs. A wait for a person is sent to the receivers too. */
  async waitingFor<T>(what: Omit<Wait, 'since'>, wait: () => Promise<T>): Promise<T> {
    const entry = { ...what, since: now() };
    this.waits.add(entry);
    if (entry.send) void this.notifier?.send(waitingNotice(this.record, entry));
    this.publish();
    try {
      return await wait();
    } finally {
      this.waits.delete(entry);
      this.redraw();
    }
  }

  override setBlockers(source: object, blockers: Blocker[]): void {
    super.setBlockers(source, blockers);
    const { phase } = this.record;
    this.notifier?.observeBlockers(this.blockers, { restart: phase !== this.lastPhase.blocked });
    this.lastPhase.blocked = phase;
    this.publishBlockerTypes();
  }

  /** Also writes the checkpoint and the search attributes. So a phase with nothing to do costs no history events. */
  override publish(): void {
    const { node, phase } = this.record;
    this.checkpoint.save(node, phase);
    if (this.searchable && phase !== this.lastPhase.indexed) {
      upsertSearchAttributes([
        { key: defineSearchAttributeKey(SEARCH_ATTRIBUTES.node, 'KEYWORD'), value: node },
        { key: defineSearchAttributeKey(SEARCH_ATTRIBUTES.phase, 'KEYWORD'), value: phase },
      ]);
      this.lastPhase.indexed = phase;
    }
    super.publish();
  }

  /** Logs the present phase. The worker's metrics count the entries `run-ended`. */
  logPhase(): void {
    const { node, phase, error, message } = this.record;
    if (!(END_PHASES as readonly Phase[]).includes(phase)) {
      log.info(`The phase is ${phase}.`, { event: 'phase', node, phase });
      return;
    }
    const fields = { event: 'run-ended', node, phase, errorType: error?.type };
    log[phase === 'failed' ? 'warn' : 'info'](`The run ended as ${phase}. ${message ?? ''}`.trim(), fields);
  }

  /** Writes the blockers' types to the log and the memo. They change far less often than the blockers do. */
  private publishBlockerTypes(): void {
    const types = [...new Set(this.blockers.map(({ type }) => type))].sort();
    if (types.join() === Object.keys(this.blockedSinceByType).join()) return;
    this.blockedSinceByType = Object.fromEntries(types.map((type) => [type, this.blockedSinceByType[type] ?? now()]));
    const { node, phase } = this.record;
    log.info(`Blockers: ${types.join(', ') || 'none'}.`, { event: 'blockers', node, phase });
    if (patched('blockers-in-memo')) upsertMemo({ [BLOCKERS_MEMO_KEY]: this.blockedSinceByType });
  }
}
