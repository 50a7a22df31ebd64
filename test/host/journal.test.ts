import fc from 'fast-check';
import { decideFencedRequest } from '../../core/host/journal.js';
import { hostResultSchema, refusal, resultOf } from '../../core/host/result.js';
import { terminationMessage } from '../../core/host/termination.js';

const step = { nodeUid: 'now', step: 5, operation: 'command', begunIn: 'boot' };
const journal = { format: 1, formerNodeUids: ['earlier'], step };

test.each([
  ['now', 4, 'command', 'StaleStep'],
  ['earlier', 9, 'command', 'StaleStep'],
  ['now', 5, 'reboot', 'StepReused'],
])('step %s/%d (%s) is refused as %s', (nodeUid, number, operation, type) => {
  expect(decideFencedRequest(journal, { nodeUid, step: number }, operation).result.error.type).toBe(type);
});

test('an unfinished step goes on, a later one starts afresh, and a new Node counts from its own start', () => {
  expect(decideFencedRequest(journal, { nodeUid: 'now', step: 5 }, 'command')).toEqual({ journal });
  expect(decideFencedRequest(journal, { nodeUid: 'now', step: 6 }, 'command').journal.step.begunIn).toBeUndefined();
  expect(decideFencedRequest(journal, { nodeUid: 'next', step: 1 }, 'command').journal.formerNodeUids).toEqual([
    'earlier',
    'now',
  ]);
});

test('any result fits a termination message, and keeps its outcome', () => {
  const text = fc
    .tuple(fc.string({ unit: 'binary', maxLength: 5 }), fc.nat(2000))
    .map(([part, times]) => part.repeat(times));
  const texts = fc.array(text, { maxLength: 8 });
  const fits = fc.property(texts, text, fc.nat(600), (lines, output, count) => {
    const failure = refusal([output, ...lines].map((message) => ({ type: 'BrokenConfig', message })));
    const handlers = Array.from({ length: count }, (_, index) => `handler-${index}`);
    const message = terminationMessage({ ...failure, warnings: lines, handlers, command: { exitCode: 1, output } });
    expect(Buffer.byteLength(message)).toBeLessThanOrEqual(4096);
    const parsed = hostResultSchema.parse(JSON.parse(message));
    expect([parsed.error.type, parsed.handlers ?? handlers]).toEqual(['BrokenConfig', handlers]);
  });
  fc.assert(fits, { seed: 1 });
  expect(JSON.parse(terminationMessage(resultOf()))).toEqual(resultOf());
});
