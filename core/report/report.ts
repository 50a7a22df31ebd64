// What a report says, apart from its form. Both the text and the HTML page are rendered from a `Report`.
import { formatDuration } from '../base/duration.js';
import type { CheckRecord } from '../checks/result.js';
import { END_PHASES, type RunRecord, type RunStatus } from '../contract/record.js';
import type { Digest } from '../gate/digest.js';
import { describeStamp } from '../gate/stamp.js';
import { describeHold } from '../gate/state.js';
import type { StepRecord } from '../steps/result.js';
import { type Fact, factsOf } from './facts.js';

/** One bar of the timeline. */
export interface Span {
  name: string;
  startedAt: string;
  /** Missing while it lasts. */
  endedAt?: string;
  outcome?: string;
}

/** A step or a check. */
export interface Entry extends Required<Span> {
  section: string;
  message: string;
  facts: Fact[];
}

export interface Table {
  title: string;
  columns: string[];
  rows: string[][];
}

export interface Report extends Pick<RunRecord, 'node' | 'workflowId' | 'by' | 'reason' | 'message'> {
  /** In a rollout's report, `phases` has one span for each node. */
  isRollout?: boolean;
  /** The phase that the run is in, or how it ended. */
  state: string;
  endedAt?: string;
  /** What the reader must know about the report itself. */
  notice?: string;
  /** The facts at the top of the report. */
  about: [label: string, value: string][];
  phases: Span[];
  steps: Entry[];
  checks: Entry[];
  /** None is empty. */
  tables: Table[];
}

/** How long a span took, for people. Empty while it lasts. */
export const lasted = ({ startedAt, endedAt }: Omit<Span, 'name'>): string =>
  endedAt ? formatDuration(Date.parse(endedAt) - Date.parse(startedAt)) : '';

/** Keeps the pairs that have a value. */
export const presentPairs = (pairs: [string, string | null | undefined][]): Report['about'] =>
  pairs.flatMap(([label, value]) => (value ? [[label, value]] : []));

/** A list with the table, or an empty list where it has no rows. */
export const tableIfAny = (title: string, columns: string[], rows: string[][]): Table[] =>
  rows.length > 0 ? [{ title, columns, rows }] : [];

export const blockerTable = (blockers: RunStatus['blockers']): Table[] =>
  tableIfAny(
    'Blockers',
    ['Type', 'Object', 'Why'],
    blockers.map(({ type, object, message }) => [type, object, message]),
  );

export const ignoredTable = (ignored: RunStatus['ignored']): Table[] =>
  tableIfAny(
    'Signals that did not count',
    ['Signal', 'At', 'Why'],
    ignored.map(({ signal, at, reason }) => [signal, at, reason]),
  );

function entryOf(record: StepRecord | CheckRecord, more: unknown): Entry {
  const { section, kind: name, outcome, message, startedAt, endedAt } = record;
  return { section, name, outcome, message, startedAt, endedAt, facts: factsOf(more) };
}

/** The parts of a report that both a record and a digest can give. A phase lasts until the next begins. */
function outline(run: RunRecord | Digest, node: string): Omit<Report, 'steps' | 'checks' | 'tables'> {
  const { workflow, workflowId, runId, by, reason, message, error } = run;
  const times: { phase: string; startedAt: string; endedAt?: string }[] = run.phases;
  const last = times.at(-1);
  const ended = END_PHASES.some((phase) => phase === run.phase);
  const endedAt = ended ? last?.startedAt : last?.endedAt;
  const startedAt = times[0]?.startedAt ?? '';
  return {
    node,
    workflowId,
    by,
    reason,
    message,
    endedAt,
    state: !ended && error ? error.type.toLowerCase() : run.phase,
    about: presentPairs([
      ['Workflow', workflow],
      ['Run ID', runId],
      ['Started', startedAt],
      ['Ended', endedAt && `${endedAt}, after ${lasted({ startedAt, endedAt })}`],
      ['Error', error?.type],
    ]),
    phases: times
      .map((time, index) => ({
        name: time.phase,
        startedAt: time.startedAt,
        endedAt: times[index + 1]?.startedAt ?? endedAt,
      }))
      .slice(0, ended ? -1 : undefined),
  };
}

function tablesOf(record: RunRecord & Partial<RunStatus>): Table[] {
  const { poweredOff, waiting = [], blockers = [], ignored = [] } = record;
  const pods = (title: string, list: RunRecord['evicted']): Table[] =>
    tableIfAny(
      title,
      ['Pod', 'Why'],
      list.map(({ pod, reason }) => [pod, reason]),
    );
  const decisions = [
    ...record.waivers.map(({ blocker, pod, by, at, note = '' }) => [`waived ${blocker}`, pod, by, at, note]),
    ...(poweredOff ? [['powered off', record.node, poweredOff.by, poweredOff.at, poweredOff.note ?? '']] : []),
  ];
  return [
    ...tableIfAny(
      'Waiting',
      ['For', 'Since'],
      waiting.map((wait) => [wait.for, wait.since]),
    ),
    ...blockerTable(blockers),
    ...tableIfAny('Decisions', ['Decision', 'On', 'By', 'At', 'Note'], decisions),
    ...pods('Evicted', record.evicted),
    ...pods('Left on the node', record.skipped),
    ...ignoredTable(ignored),
    ...tableIfAny(
      'Notes',
      [],
      record.notes.map((note) => [note]),
    ),
  ];
}

export function reportOfRecord(record: RunRecord): Report {
  const common = outline(record, record.node);
  const gate = presentPairs([
    ['Replaced hold', record.replaced && describeHold(record.replaced)],
    ['Verified by', record.verified && describeStamp(record.verified)],
    ['Cordon', record.cordoned ? 'stays' : undefined],
  ]);
  return {
    ...common,
    about: [...common.about, ...gate],
    steps: record.steps.map((step) => entryOf(step, step.details)),
    checks: record.checks.map((check) => entryOf(check, check.evidence)),
    tables: tablesOf(record),
  };
}

/** The report of a run of which only the digest is left. `why` says why the whole record cannot be read. */
export function reportOfDigest(digest: Digest, node: string, why: string): Report {
  const common = outline(digest, node);
  const { evicted, skipped, waivers } = digest.counts;
  const outcomes = (title: string, key: 'steps' | 'checks'): Table[] => {
    const more = digest.counts[key] - digest[key].length;
    const rows = digest[key].map(({ kind, outcome }) => [kind, outcome]);
    return tableIfAny(title, ['Kind', 'Outcome'], more > 0 ? [...rows, [`and ${more} more`, '']] : rows);
  };
  return {
    ...common,
    notice: `This is the digest that stays on the Node. ${why}`,
    about: [...common.about, ['Pods', `${evicted} evicted, ${skipped} left on the node`], ['Waivers', String(waivers)]],
    steps: [],
    checks: [],
    tables: [...outcomes('Steps', 'steps'), ...outcomes('Checks', 'checks')],
  };
}
