import { annotation } from '../base/kubernetes/annotations.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import type { Taint } from '../base/kubernetes/taints.js';
import { hasOwnCordon } from './cordon.js';
import { gateKeys } from './keys.js';
import { describeStamp, splitStamp } from './stamp.js';

export interface Hold {
  stamp: string;
  reason: string;
}

/** What a Node says about the gate. */
export interface GateState {
  /** The gate's key, with every effect that it has. */
  taints: Taint[];
  hold: Hold | null;
  verified: string | null;
  cordoned: boolean;
  /** The cordon is Haulout's. */
  ownCordon: boolean;
}

export function readGate(node: KubeNode, prefix: string): GateState {
  const keys = gateKeys(prefix);
  const stamp = annotation(node, keys.held);
  const reason = annotation(node, keys.reason);
  return {
    taints: (node.spec?.taints ?? []).filter(({ key }) => key === keys.taint),
    hold: stamp === undefined && reason === undefined ? null : { stamp: stamp ?? '', reason: reason ?? '' },
    verified: annotation(node, keys.verified) ?? null,
    cordoned: node.spec?.unschedulable === true,
    ownCordon: hasOwnCordon(node),
  };
}

export const sameHold = (a: Hold | null, b: Hold | null): boolean => a?.stamp === b?.stamp && a?.reason === b?.reason;

export const describeHold = ({ stamp, reason }: Hold): string => `${describeStamp(stamp)} (${reason})`;

export type HoldRecord = Hold & { by: string; at: string };

/** A hold as results show it. */
export const holdRecord = (hold: Hold): HoldRecord => ({ ...splitStamp(hold.stamp), ...hold });
