import * as z from 'zod';
import { durationMs } from '../../base/duration.js';
import { duration, text } from '../../base/input/fields.js';
import { withShortForm } from '../../base/input/short-forms.js';
import type { TriggerKind } from '../kind.js';

const DEFAULT_FOR = '5m';

/** YAML reads a bare True or False as a boolean. */
const status = withShortForm(
  'keyword',
  (value) => (typeof value === 'boolean' ? (value ? 'True' : 'False') : value),
  z.enum(['True', 'False', 'Unknown']),
);

const schema = z
  .strictObject({
    type: text(316).describe('Of the node condition, such as `KernelDeadlock`.'),
    status: status.optional().describe('The one that means a fault. Default: `True`; for `Ready`, either other one.'),
    for: duration.optional().describe(`How long it must last. Default: \`${DEFAULT_FOR}\`.`),
  })
  .describe('A node condition lasts for a set time: the node is then held, and `maintainNode` runs.');

export const condition: TriggerKind<typeof schema> = {
  schema,
  category: 'fault',
  findEvents(options, { node }) {
    const usual = options.type === 'Ready' ? ['False', 'Unknown'] : ['True'];
    const bad = options.status ? [options.status] : usual;
    const found = node.status?.conditions?.find(({ type, status }) => type === options.type && bad.includes(status));
    if (!found) return [];
    const what = `the condition ${found.type} is ${found.status}${found.reason ? ` (${found.reason.slice(0, 100)})` : ''}`;
    const since = Date.parse(found.lastTransitionTime ?? '');
    if (Number.isNaN(since)) return [{ what, refusal: 'it has no lastTransitionTime, so its age is unknown' }];
    return [{ what, since, forMs: durationMs(options.for ?? DEFAULT_FOR) }];
  },
};
