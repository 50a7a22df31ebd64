import { formatDuration } from '../../core/input/duration.js';
import type { CheckRecord, RunRecord } from '../../core/run/record.js';
import { oneLine } from '../../core/text/escape.js';
import type { Hints } from './hints.js';
import { table, titled } from './table.js';

const lasted = ({ startedAt, endedAt }: { startedAt: string; endedAt?: string }): string =>
  endedAt ? formatDuration(Date.parse(endedAt) - Date.parse(startedAt)) : '';

function checkLines(check: CheckRecord): string[] {
  const log = typeof check.evidence?.log === 'string' ? check.evidence.log.trimEnd() : '';
  const tail = log ? log.split('\n').slice(-10) : [];
  return [
    ...table([[check.kind, check.outcome, lasted(check), check.message]], '  '),
    ...tail.map((line) => `    | ${line}`),
  ];
}

export function recordText(record: RunRecord, hints: Hints): string {
  const { node, poweredOff } = record;
  const list = (title: string, rows: string[][]): string[] => titled(title, table(rows, '  '));
  const decisions = [
    ...record.waivers.map(({ blocker, pod, by, at, note = '' }) => [`waived ${blocker}`, pod, by, at, note]),
    ...(poweredOff ? [['powered off', node, poweredOff.by, poweredOff.at, poweredOff.note ?? '']] : []),
  ];
  return [
    `${record.workflowId}, by ${record.by}${record.reason ? `: ${oneLine(record.reason)}` : ''}`,
    ...list(
      'Phases',
      record.phases.map((time) => [time.phase, time.startedAt, lasted(time)]),
    ),
    ...list(
      'Evicted',
      record.evicted.map(({ pod, reason }) => [pod, reason]),
    ),
    ...list(
      'Left on the node',
      record.skipped.map(({ pod, reason }) => [pod, reason]),
    ),
    ...list('Decisions', decisions),
    ...list(
      'Steps',
      record.steps.map((step) => [step.section, step.kind, step.outcome, lasted(step), step.message]),
    ),
    ...titled('Checks', record.checks.flatMap(checkLines)),
    ...list(
      'Notes',
      record.notes.map((note) => [note]),
    ),
    record.message ?? `${node} is in the phase ${record.phase}.`,
    ...(record.cordoned && !record.error ? [`To uncordon it: ${hints.kubectl('uncordon', node)}`] : []),
  ].join('\n');
}
