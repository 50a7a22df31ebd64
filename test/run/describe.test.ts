import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { blockerLines } from '../../core/base/blocker-text.js';
import { codeSpan, shellWord, terminalText } from '../../core/base/escape.js';
import { quietMsAfter } from '../../core/base/watch.js';

const awkward = fc.string({ unit: fc.constantFrom(...'a `\'"$\\\n\r*<>;&\u001b\u009b\u202e') });

test('a shell reads any word back as it was', () => {
  const words = fc.sample(awkward, { seed: 3, numRuns: 300 });
  expect(
    execFileSync('sh', ['-c', `printf '%s\\0' ${words.map(shellWord).join(' ')}`], { encoding: 'utf8' })
      .split('\0')
      .slice(0, -1),
  ).toEqual(words);
});

test('no text can close its code span, or reach the terminal as a control', () => {
  fc.assert(
    fc.property(awkward, (text) => {
      const [, fence, content] = /^(`+)([^`\n](?:.*[^`\n])?)\1$/.exec(codeSpan(text));
      expect(content).not.toContain(fence);
      expect(terminalText(text).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    }),
    { seed: 5 },
  );
});

test('blockers are sorted, grouped, and capped within each type', () => {
  const blocker = (type, object) => ({ type, object, message: 'm', fix: 'f', needsDecision: false });
  const blockers = [blocker('Unmanaged', 'z'), ...['d', 'b', 'a', 'c'].map((object) => blocker('EmptyDir', object))];
  expect(blockerLines(blockers, { quote: String, cap: 2 })).toEqual([
    '- EmptyDir (4)',
    '  - a: m',
    '  - b: m',
    '    - f',
    '  - and 2 more',
    '- Unmanaged (1)',
    '  - z: m',
    '    - f',
  ]);
});

test('blockers that flap without pause for a month take fewer than 300 activities', () => {
  const lasted = Array.from({ length: 300 }, (_, count) => quietMsAfter(count)).reduce((sum, ms) => sum + ms);
  expect(lasted).toBeGreaterThan(31 * 86_400_000);
});
