import { durationMs, formatDuration } from '../../core/base/duration.js';
import { decodeText } from '../../core/base/input/decode.js';
import { parseDocument } from '../../core/base/input/document.js';
import { validate } from '../../core/base/input/validate.js';
import { matchesSelector, selectorProblem } from '../../core/base/kubernetes/selector.js';
import { maintainInput } from '../../core/contract/inputs.js';

const read = (bytes) => parseDocument(decodeText(Buffer.from(bytes), 'f'), 'f');
const TEXT = '# why\r\nreason: "größer"  \r\n\r\n';

test.each([
  ['UTF-8 with a BOM', `\ufeff${TEXT}`],
  ['UTF-16 LE', Buffer.from(`\ufeff${TEXT}`, 'utf16le')],
  ['UTF-16 BE', Buffer.from(`\ufeff${TEXT}`, 'utf16le').swap16()],
  ['document markers', `---\n${TEXT}---\n`],
  ['JSON indented with tabs', '{\n\t"reason": "größer"\n}'],
])('%s reads like a clean file', (_, bytes) => expect(read(bytes)).toEqual({ reason: 'größer' }));

const bomb = Array.from({ length: 12 }, (_, n) => `k${n}: &k${n} [${Array(9).fill(n ? `*k${n - 1}` : 'x')}]`).join(
  '\n',
);
test.each([
  ['Latin-1', Buffer.from(TEXT, 'latin1'), 'neither UTF-8 nor UTF-16 with a BOM: line 2'],
  ['UTF-16 LE with no BOM', Buffer.from(TEXT, 'utf16le'), 'nor UTF-16 with a BOM: line 1'],
  ['UTF-16 BE with no BOM', Buffer.from('a: 1', 'utf16le').swap16(), 'nor UTF-16 with a BOM: line 1'],
  ['a repeated key', 'a: 1\na: 2', 'line 2, column 1'],
  ['a Markdown fence', '```yaml\na: 1\n```', 'Remove the lines'],
  ['a non-breaking space', 'a:\u00a01\nb: 2', 'non-breaking'],
  ['two documents', 'a: 1\n---\nb: 2', 'holds 2 YAML documents'],
  ['an unknown tag', 'a: !secret x', 'line 1'],
  ['deep brackets', '['.repeat(50_000), 'nested more than 32'],
  ['deep lists', `${'- '.repeat(50_000)}x`, 'nested more than 32'],
  ['an alias to itself', 'a: &a [*a]', 'more than 50000 values'],
  ['an alias bomb', bomb, 'aliases'],
])('%s is refused', (_, bytes, message) => expect(() => read(bytes)).toThrow(message));

test.each([
  ['90s', 90_000],
  ['1h30m', 5_400_000],
  ['1h 30m', 5_400_000],
  ['1.5d', 129_600_000],
  ['250ms', 250],
  ['0', 0],
  ...['90', '', '-1s', 's', '1M', '1 hour', '1h30'].map((text) => [text, NaN]),
])('the duration %j is %d ms', (text, ms) => expect(durationMs(text)).toBe(ms));

test('durations are shown in their two largest units', () => {
  expect([400, 12_000, 185_000, 3_605_000, 187_200_000].map(formatDuration)).toEqual([
    '0.4s',
    '12s',
    '3m 5s',
    '1h',
    '2d 4h',
  ]);
});

test.each([
  ['app=web', true],
  ['app == web, tier != db', true],
  ['app in (api, web),!gpu', true],
  ['example.test/n>2', true],
  ['app notin (web)', false],
  ['constructor', false],
  ['app=', false],
])('the selector %j matches: %s', (selector, matches) => {
  expect([selectorProblem(selector), matchesSelector(selector, { app: 'web', 'example.test/n': '3' })]).toEqual([
    undefined,
    matches,
  ]);
});

test.each(['a=b=c', 'a in b', 'a=b,', 'a in (b', 'a>b', 'a b'])('the selector %j is refused', (selector) => {
  expect(selectorProblem(selector)).toContain('is not a label requirement');
});

test('every bad field is named, with the nearest key', () => {
  const input = {
    node: 'Worker_1',
    resaon: 'x',
    work: [{ manual: {}, manaul: {} }, {}],
    drain: { force: 'yes', rules: [{ deadline: '1h' }] },
  };
  const parts = [
    'node: must be a Kubernetes name',
    'reason: is required',
    '"resaon" (did you mean "reason"?)',
    'work[0]: unknown key "manaul"',
  ];
  for (const part of [
    ...parts,
    'work[1]: must have exactly one of',
    'drain.force: must be true or false',
    'drain.rules[0]: a deadline needs',
  ]) {
    expect(() => validate(maintainInput, input, 'The input')).toThrow(part);
  }
});

test('a section whose lines are all commented out counts as absent', () => {
  const input = validate(
    maintainInput,
    read('node: n\nreason: r\ndrain:\n  # force: true\nburnIn:\n  checks:\n    - signal:\n'),
    'The input',
  );
  expect(input).toEqual({ node: 'n', reason: 'r', burnIn: { checks: [{ signal: {} }] } });
});
