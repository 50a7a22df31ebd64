import { recordText, reportText } from '../../cli/print/record.js';
import { factsOf } from '../../core/report/facts.js';
import { reportOfRecord } from '../../core/report/run.js';
import { sampleRecord } from '../support/records.js';

test('details of any shape are laid out, and what is empty is left out', () => {
  const details = { command: { exitCode: 0, output: 'ok\r\n' }, volumes: [{ mode: 'RWO' }], handlers: ['a', 'b'] };
  expect(factsOf({ ...details, changed: false, note: '', files: [], nothing: null })).toEqual([
    { label: 'command.exitCode', lines: ['0'], form: 'line' },
    { label: 'command.output', lines: ['ok'], form: 'block' },
    { label: 'volumes[0].mode', lines: ['RWO'], form: 'line' },
    { label: 'handlers', lines: ['a, b'], form: 'line' },
    { label: 'changed', lines: ['false'], form: 'line' },
  ]);
});

test('the text holds who, why, times, pods, waivers, host changes and evidence', () => {
  const text = reportText(reportOfRecord(sampleRecord()));
  for (const line of [
    /by ann@example.test: Replace DIMM B2/,
    /working +2026-01-05T09:06:00.000Z +35m/,
    /Evicted\n +shop\/web/,
    /waived EmptyDir +shop\/cache-0 +bob .* only a cache/,
    /files: \/etc\/containerd/,
    /\| \+ runtimes.crun/,
    /\| testing bank 0: ok/,
  ])
    expect(text).toMatch(line);
});

test('a followed run prints the end of a log, and a report all of it', () => {
  const log = Array.from({ length: 30 }, (_, index) => `line ${index}`).join('\n');
  const record = sampleRecord({ checks: [{ ...sampleRecord().checks[1], evidence: { log } }] });
  expect(recordText(record, {})).toContain('log (the last 10 of 30 lines):\n    | line 20\n');
  expect(reportText(reportOfRecord(record))).toContain('log:\n    | line 0\n');
});
