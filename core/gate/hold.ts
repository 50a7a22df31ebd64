import { annotation } from '../base/kubernetes/annotations.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import type { Taint } from '../base/kubernetes/taints.js';
import type { NodeChange } from './change.js';
import { ANNOTATIONS, gateKeys } from './keys.js';
import { describeHold, type Hold, holdRecord, type HoldRecord } from './state.js';

const REMEMBERED_HOLDS = 5;

export const gateTaint = (prefix: string): Taint => ({
  key: gateKeys(prefix).taint,
  value: 'true',
  effect: 'NoSchedule',
});

/** Writes the hold, whatever was there. */
export function holdChange(node: KubeNode, prefix: string, hold: Hold): NodeChange {
  const keys = gateKeys(prefix);
  const others = (node.spec?.taints ?? []).filter(({ key, effect }) => key !== keys.taint || effect !== 'NoSchedule');
  return {
    taints: [...others, gateTaint(prefix)],
    annotations: { [keys.held]: hold.stamp, [keys.reason]: hold.reason, [keys.verified]: null },
  };
}

/**
 * A person's hold. It takes no lock and so has no step number; instead the Node remembers the latest stamps, so
 * that a repeat can tell that it landed even after a release or another hold.
 */
export function decideHold(node: KubeNode, prefix: string, hold: Hold): NodeChange | undefined {
  const landed = annotation(node, ANNOTATIONS.holds)?.split(' ') ?? [];
  if (landed.includes(hold.stamp)) return undefined;
  const change = holdChange(node, prefix, hold);
  const holds = [...landed, hold.stamp].slice(-REMEMBERED_HOLDS).join(' ');
  return { ...change, annotations: { ...change.annotations, [ANNOTATIONS.holds]: holds } };
}

export interface HoldResult {
  node: string;
  hold: HoldRecord;
  /** The earlier hold that this one replaced. */
  replaced: HoldRecord | null;
  message: string;
}

export function holdResult(node: string, hold: Hold, replaced: Hold | null, stillStands: boolean): HoldResult {
  const lines = stillStands
    ? [
        `${node} is held by ${describeHold(hold)}.`,
        ...(replaced ? [`This replaced the hold by ${describeHold(replaced)}.`] : []),
        'Running pods stay, and pods that tolerate the taint still schedule there.',
        `Next: "haulout drain ${node}" moves its pods off, "haulout verify ${node}" proves and releases it, ` +
          `and "haulout node release ${node}" releases it unproven.`,
      ]
    : [`${node} was held by ${describeHold(hold)}, but someone has lifted or replaced that hold since.`];
  return { node, hold: holdRecord(hold), replaced: replaced && holdRecord(replaced), message: lines.join('\n') };
}
