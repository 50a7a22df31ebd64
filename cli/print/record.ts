import { oneLine } from '../../core/base/escape.js';
import type { RunRecord } from '../../core/contract/record.js';
import { OUT_OF_SERVICE } from '../../core/gate/cordon.js';
import type { Fact } from '../../core/report/facts.js';
import { type Entry, lasted, type Report, reportOfRecord } from '../../core/report/report.js';
import type { Hints } from './hints.js';
import { table, titled } from './table.js';

/** Of each log, at the end of a run that was followed. `haulout report` prints them all. */
const TAIL_LINES = 10;

function factLines({ label, lines, form }: Fact, tail: number): string[] {
  if (form === 'line') return [oneLine(`    ${label}: ${lines.join('')}`)];
  const cut = form === 'block' && lines.length > tail;
  return [
    oneLine(`    ${label}${cut ? ` (the last ${tail} of ${lines.length} lines)` : ''}:`),
    ...(cut ? lines.slice(-tail) : lines).map((line) => `    | ${oneLine(line)}`),
  ];
}

function entryLines(entries: Entry[], tail: number): string[] {
  const rows = entries.map((entry) => [entry.section, entry.name, entry.outcome, lasted(entry), entry.message]);
  return table(rows, '  ').flatMap((line, index) => [
    line,
    ...(entries[index]?.facts ?? []).flatMap((fact) => factLines(fact, tail)),
  ]);
}

export function reportText(sheet: Report, tail = Infinity): string {
  const { workflowId, by, reason, notice, node, state } = sheet;
  const phases = sheet.phases.map((phase) => [phase.name, phase.startedAt, lasted(phase), phase.outcome ?? '']);
  return [
    ...(notice ? [oneLine(notice)] : []),
    oneLine(`${workflowId}, by ${by}${reason ? `: ${reason}` : ''}`),
    ...table([...(sheet.isRollout ? [] : [['Node', node]]), ...sheet.about], '  '),
    ...titled(sheet.isRollout ? 'Timeline' : 'Phases', table(phases, '  ')),
    ...titled('Steps', entryLines(sheet.steps, tail)),
    ...titled('Checks', entryLines(sheet.checks, tail)),
    ...sheet.tables.flatMap(({ title, rows }) => titled(title, table(rows, '  '))),
    sheet.message ?? `${node} is in the phase ${state}.`,
  ].join('\n');
}

/** What a person must undo by hand after a run that leaves its node cordoned. */
function wayBack({ node, phase, poweredOff }: RunRecord, hints: Hints): string[] {
  const tainted = poweredOff && phase === 'drained';
  return [
    ...(tainted ? [`Once it is repaired: ${hints.kubectl('taint', 'node', node, `${OUT_OF_SERVICE.key}-`)}`] : []),
    `To uncordon it: ${hints.kubectl('uncordon', node)}`,
  ];
}

export function recordText(record: RunRecord, hints: Hints): string {
  const next = record.cordoned && !record.error ? wayBack(record, hints) : [];
  return [reportText(reportOfRecord(record), TAIL_LINES), ...next].join('\n');
}
