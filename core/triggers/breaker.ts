// The circuit breaker. Many nodes that turn bad at once have one cause, which taking them out would not cure.
import * as z from 'zod';
import { countOf } from '../budget/settings.js';
import { durationMs } from '../input/duration.js';
import { who } from '../input/fields.js';
import type { KubeNode } from '../kubernetes/objects.js';
import { listSome } from '../text/list.js';
import { iso } from '../text/time.js';
import { assess, type Verdict } from './assess.js';
import type { Lane } from './kind.js';
import { DEFAULTS } from './settings.js';
import type { Policy } from './sight.js';

export const BREAKER = { workflow: 'keepBreaker', memo: 'hauloutBreaker' } as const;

export const breakerId = (taskQueue: string): string => `${BREAKER.workflow}-${taskQueue}`;

/** A join only puts a node into service, and a warning changes nothing. */
export const isBraked = (lane: Lane): boolean => lane === 'fault' || lane === 'request';

export const resetSchema = z.strictObject({
  by: who.optional(),
  force: z.boolean().optional().describe('Let the faults that are there now go ahead, uncounted. Default: false.'),
});

export type Reset = z.output<typeof resetSchema>;

/** What everyone may know of the breaker. It is kept in a memo, which can be read with no worker. */
export interface BreakerStatus {
  open?: { at: string; count: number; limit: number; nodes: string[] };
  reset?: { at: string; by: string };
  /** Faults that began by this time were let through by a person. */
  excusedUntil?: number;
}

const suspectSchema = z.strictObject({ node: z.string(), since: z.number() });

/** A node in service, and when its latest unanswered fault began. */
export type Suspect = z.output<typeof suspectSchema>;

/** Asks for leave to hold one faulty node. */
export const petitionSchema = z.strictObject({
  suspect: suspectSchema,
  /** Other nodes that have turned bad: enough of them to pass the limit, and how many more there are. */
  others: z.array(suspectSchema),
  more: z.int(),
  limit: z.int(),
  withinMs: z.number(),
});

export type Petition = z.output<typeof petitionSchema>;

export interface BreakerState extends BreakerStatus {
  admitted: { node: string; at: number }[];
}

const NAMED = 20;
const COUNTED: Verdict['state'][] = ['due', 'exhausted', 'young', 'cooling'];

export function limitOf({ triggers }: Policy, nodes: number): number {
  const wanted = triggers?.breaker?.maxFaulty ?? DEFAULTS.maxFaulty;
  return Math.max(countOf(wanted, nodes), String(wanted).endsWith('%') ? 2 : 1);
}

/** Faults that are still young count, so that the first of a wave finds the breaker opening rather than the last. */
export function suspectsOf(nodes: KubeNode[], policy: Policy, now: number): Suspect[] {
  return nodes.flatMap((node) => {
    const faults = assess(node, policy, now).filter(({ lane, state }) => lane === 'fault' && COUNTED.includes(state));
    const since = Math.max(...faults.map((fault) => fault.since ?? now));
    return faults.length > 0 ? [{ node: node.metadata.name, since }] : [];
  });
}

export const counts = ({ excusedUntil = -Infinity }: BreakerStatus, { since }: Suspect): boolean =>
  since > excusedUntil;

export function petitionOf(
  suspect: Suspect,
  nodes: KubeNode[],
  policy: Policy,
  { status, now }: { status: BreakerStatus; now: number },
): Petition {
  const limit = limitOf(policy, nodes.length);
  const all = suspectsOf(nodes, policy, now).filter((each) => each.node !== suspect.node && counts(status, each));
  const others = all.slice(0, Math.max(limit, NAMED));
  const withinMs = durationMs(policy.triggers?.breaker?.within ?? DEFAULTS.breakerWithin);
  return { suspect, others, more: all.length - others.length, limit, withinMs };
}

/** The petition is granted unless the state that this gives is open. */
export function admit(state: BreakerState, petition: Petition, now: number): BreakerState {
  const { suspect, others, more, limit, withinMs } = petition;
  if (state.open || !counts(state, suspect)) return state;
  const admitted = state.admitted.filter(({ node, at }) => now - at < withinMs && node !== suspect.node);
  const bad = new Set([suspect, ...admitted, ...others.filter((each) => counts(state, each))].map(({ node }) => node));
  if (bad.size <= limit) return { ...state, admitted: [...admitted, { node: suspect.node, at: now }] };
  return { ...state, open: { at: iso(now), count: bad.size + more, limit, nodes: [...bad].sort().slice(0, NAMED) } };
}

export const reset = (state: BreakerState, by: string, force: boolean, now: number): BreakerState => ({
  admitted: [],
  reset: { at: iso(now), by },
  excusedUntil: force ? now : state.excusedUntil,
});

export const nameSome = (nodes: string[], count?: number): string => listSome(nodes, NAMED, count);

export function describeBreaker({ open }: BreakerStatus, quote: (text: string) => string = String): string {
  if (!open) return 'The circuit breaker is closed.';
  const { at, count, limit, nodes } = open;
  return (
    `The circuit breaker opened at ${at}: ${count} nodes turned bad, and the limit is ${limit} ` +
    `(${quote(nameSome(nodes, count))}). No trigger takes a node out of service until a person runs ` +
    '"haulout triggers reset".'
  );
}
