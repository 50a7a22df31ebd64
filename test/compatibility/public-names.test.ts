import * as z from 'zod';
import { breaks } from './names/compare.js';
import { presentNames } from './names/present.js';
import { fieldNames } from './names/schemas.js';
import { readSnapshot, writeSnapshot } from './names/snapshot.js';

const present = presentNames();

test('nothing public is removed or narrowed; see docs/contributing/compatibility.md', () => {
  expect(breaks(readSnapshot(), present)).toEqual([]);
  if (process.env.HAULOUT_SAVE_NAMES) writeSnapshot(present);
});

test.each([
  'workflow maintainNode',
  'activity evictPods',
  'signal burnInCompleted',
  'update allow',
  'query status',
  'input maintainNode.drain.surge',
  'settings.gate.prefix',
  'error or blocker NodeBusy',
  'error or blocker EmptyDir',
  'command haulout node hold',
  'flag haulout maintain --take-over',
  'label or annotation haulout/run',
  'variable HAULOUT_TASK_QUEUE',
  'export haulout Haulout',
  'export haulout RunRecord',
])('the loss of %s would be found', (name) => {
  const { [name]: lost, ...rest } = present;
  expect([lost, breaks(readSnapshot(), rest)]).toEqual([
    expect.anything(),
    expect.arrayContaining([`${name} was removed`]),
  ]);
});

const object = z.strictObject;
test.each([
  ['a field', object({}), object({ a: z.string().optional() })],
  ['a required field that may be left out', object({ a: z.string() }), object({ a: z.string().optional() })],
  ['a value of a list', z.enum(['a']), z.enum(['a', 'b'])],
  ['any text for a fixed one', z.literal('a'), z.string()],
  ['a longer text', z.string().max(5), z.string().max(6)],
  ['a lower number', z.number().min(1), z.number().min(0)],
  ['a fraction', z.int(), z.number()],
  ['no pattern', z.string().regex(/a/), z.string()],
  ['a second type', z.string(), z.union([z.string(), z.number()])],
  ['more in an item', z.array(object({})), z.array(object({ a: z.string().optional() }))],
  ['longer keys', z.record(z.string().max(1), z.string()), z.record(z.string().max(2), z.string())],
])('%s may be added, and not taken away', (_, narrow, wide) => {
  const less = fieldNames('input', narrow);
  const more = fieldNames('input', wide);
  expect(breaks(less, more)).toEqual([]);
  expect(breaks(more, less)).toEqual([expect.stringMatching(/^input\S* was (removed|narrowed from)/)]);
});
