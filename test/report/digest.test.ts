import fc from 'fast-check';
import { digestOf, MAX_DIGEST_BYTES } from '../../core/contract/digest.js';
import { digestChange, readDigest } from '../../core/gate/digest.js';
import { sampleRecord } from '../support/records.js';

test('any record gives a digest that fits, and reads back', () => {
  const text = fc
    .tuple(fc.string({ unit: 'binary', minLength: 1 }), fc.nat(300))
    .map(([part, n]) => part.repeat(n + 1));
  const { checks, steps, phases } = sampleRecord();
  fc.assert(
    fc.property(text, fc.nat(100), (words, count) => {
      const many = (list) => Array(count).fill(list).flat();
      const texts = { workflowId: words, by: words, reason: words, message: words, error: { type: words } };
      const digest = digestOf(
        sampleRecord({ ...texts, checks: many(checks), steps: many(steps), phases: many(phases) }),
      );
      const { annotations } = digestChange(digest);
      expect(Buffer.byteLength(annotations['haulout/digest'])).toBeLessThanOrEqual(MAX_DIGEST_BYTES);
      expect(readDigest({ metadata: { annotations } })).toEqual(digest);
    }),
    { numRuns: 40 },
  );
});

test('the check that failed is kept, however many passed before it', () => {
  const [passed, failed] = sampleRecord().checks;
  const digest = digestOf(sampleRecord({ checks: [...Array(50).fill(passed), failed] }));
  expect(digest.checks.at(-1)).toEqual({ kind: 'job', outcome: 'failed' });
  expect(digest.counts.checks).toBe(51);
});

test.each(['', 'not json', '[]', '{"version":2}'])('the annotation %j reads as no digest', (value) => {
  expect(readDigest({ metadata: { annotations: { 'haulout/digest': value } } })).toBeNull();
});
