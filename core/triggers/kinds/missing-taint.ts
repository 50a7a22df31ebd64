import * as z from 'zod';
import { durationMs } from '../../base/duration.js';
import { shellWord } from '../../base/escape.js';
import { positiveDuration, text } from '../../base/input/fields.js';
import { parseLabel } from '../../base/kubernetes/selector.js';
import { type Taint, taintsOf } from '../../base/kubernetes/taints.js';
import { gateTaint } from '../../gate/hold.js';
import { readGate } from '../../gate/state.js';
import { createdAt } from '../history.js';
import type { TriggerContext, TriggerKind } from '../kind.js';

const DEFAULT_WITHIN = '1h';

function parseTaint(written: string): Taint | undefined {
  const [, key = '', value = '', effect] =
    /^([^=:]+)(?:=([^:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)$/.exec(written) ?? [];
  return effect && parseLabel(`${key}=${value}`) ? { key, value, effect } : undefined;
}

const formatTaint = ({ key, value, effect }: Taint): string => `${key}${value ? `=${value}` : ''}:${effect}`;

const schema = z
  .strictObject({
    taint: text(400)
      .refine((value) => parseTaint(value) !== undefined, 'must be a taint, such as example.test/new=true:NoSchedule')
      .optional()
      .describe("As `key=value:Effect` or `key:Effect`. Default: the gate's."),
    within: positiveDuration.optional().describe(`Older nodes are not judged. Default: \`${DEFAULT_WITHIN}\`.`),
  })
  .describe('A node joins without a taint that it should have: a warning, and no run.');

/** Whether a new node has the taint. Undefined for one that is not new. */
export function hasExpectedTaint(
  { taint, within = DEFAULT_WITHIN }: z.output<typeof schema>,
  { node, prefix, now }: TriggerContext,
): boolean | undefined {
  if (now - createdAt(node) > durationMs(within)) return undefined;
  const expected = formatTaint(parseTaint(taint ?? '') ?? gateTaint(prefix));
  return taintsOf(node).some((each) => formatTaint(each) === expected);
}

export const missingTaint: TriggerKind<typeof schema> = {
  schema,
  category: 'warning',
  findEvents(options, context) {
    const { node, prefix } = context;
    const gate = gateTaint(prefix);
    const taint = parseTaint(options.taint ?? '') ?? gate;
    const released = taint.key === gate.key && readGate(node, prefix).verified !== null;
    if (released || hasExpectedTaint(options, context) !== false) return [];
    const { name } = node.metadata;
    // A hold adds exactly the gate's taint, so it is no cure for any other.
    const cure =
      formatTaint(taint) === formatTaint(gate)
        ? `haulout node hold ${name} --reason "joined without the gate's taint"`
        : `kubectl taint node ${name} ${shellWord(formatTaint(taint))} --overwrite`;
    return [{ what: `it joined without the taint ${formatTaint(taint)}. To add it: ${cure}`, since: createdAt(node) }];
  },
};
