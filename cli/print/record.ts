import { oneLine } from '../../core/base/escape.js';
import type { RunRecord } from '../../core/contract/record.js';
import { OUT_OF_SERVICE } from '../../core/gate/cordon.js';
import type { Fact } from '../../core/report/facts.js';
import { type Entry, lasted, type Report } from '../../core/report/report.js';
import { reportOfRecord } from '../../core/report/run.js';
import type { Hints } from './hints.js';
import { joinLines, table, titled, titledTable } from './table.js';

/** How much of each log is shown at the end of a followed run. `haulout report` prints all of it. */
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

/** Formats a report for the terminal, with at most `tail` lines of each log. */
export function reportText(report: Report, tail = Infinity): string {
  const { workflowId, by, reason, notice, node, state } = report;
  const phases = report.phases.map((phase) => [phase.name, phase.startedAt, lasted(phase), phase.outcome ?? '']);
  return joinLines(
    notice && oneLine(notice),
    oneLine(`${workflowId}, by ${by}${reason ? `: ${reason}` : ''}`),
    table([...(report.isRollout ? [] : [['Node', node]]), ...report.about], '  '),
    titledTable(report.isRollout ? 'Timeline' : 'Phases', phases),
    titled('Steps', entryLines(report.steps, tail)),
    titled('Checks', entryLines(report.checks, tail)),
    report.tables.flatMap(({ title, rows }) => titledTable(title, rows)),
    report.message ?? `${node} is in the phase ${state}.`,
  );
}

/** Formats the result of a run that a command has followed. For a node left cordoned, it says how to undo that. */
export function recordText(record: RunRecord, hints: Hints): string {
  const { node, phase, cordoned, poweredOff, error } = record;
  const text = reportText(reportOfRecord(record), TAIL_LINES);
  if (!cordoned || error) return text;
  const tainted = poweredOff && phase === 'drained';
  return joinLines(
    text,
    tainted && `Once it is repaired: ${hints.kubectl('taint', 'node', node, `${OUT_OF_SERVICE.key}-`)}`,
    `To uncordon it: ${hints.kubectl('uncordon', node)}`,
  );
}
