import { compareText } from './text.js';

/** The blockers that `allow` and a drain rule can waive. */
export const WAIVABLE = [
  'EmptyDir',
  'Unmanaged',
  'DaemonSet',
  'LastDnsReplica',
  'SelfEviction',
  'NoRoom',
  'DisruptionBudget',
  'MultipleBudgets',
  'DoNotEvict',
  'PodReturns',
  'StuckTerminating',
  'VolumeAttached',
] as const;

export type Waivable = (typeof WAIVABLE)[number];

export interface Blocker {
  type: string;
  /** What is blocked or blocking: for a pod, `namespace/name`. */
  object: string;
  /** The UID that a waiver would be for. */
  uid?: string;
  message: string;
  /** The way past it. */
  fix: string;
  /** True where it will not clear by itself. */
  needsDecision: boolean;
}

export interface Waiver {
  pod: string;
  uid: string;
  blocker: string;
  by: string;
  at: string;
  note?: string;
}

export const isWaivable = (blocker: Blocker): blocker is Blocker & { uid: string } =>
  blocker.uid !== undefined && (WAIVABLE as readonly string[]).includes(blocker.type);

export const isWaived = (waivers: Waiver[], { type, uid }: Pick<Blocker, 'type' | 'uid'>): boolean =>
  waivers.some((waiver) => waiver.uid === uid && waiver.blocker === type);

export function sortBlockers<B extends Blocker>(blockers: B[]): B[] {
  return blockers.toSorted((a, b) => compareText(a.type, b.type) || compareText(a.object, b.object));
}

export interface BlockerGroup<B> {
  type: string;
  shown: B[];
  /** How many more there are of this type. */
  more: number;
}

/** Sorted, grouped by type, and capped within each type, so that many of one cannot hide another. */
export function groupBlockers<B extends Blocker>(blockers: B[], cap: number): BlockerGroup<B>[] {
  const sorted = sortBlockers(blockers);
  return [...new Set(sorted.map(({ type }) => type))].map((type) => {
    const all = sorted.filter((blocker) => blocker.type === type);
    return { type, shown: all.slice(0, cap), more: Math.max(all.length - cap, 0) };
  });
}
