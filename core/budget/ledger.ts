// What the keeper of the budget knows, and the messages between it and those who ask.
import * as z from 'zod';
import { readLock } from '../gate/lock.js';
import type { KubeNode } from '../kubernetes/objects.js';
import { fingerprint } from '../run/checkpoint.js';
import { quietMsOfPass } from '../run/pass.js';
import { decideSlots, type Refusal, type Rules, type Ruling, type Want } from './grant.js';
import { limitsSchema } from './settings.js';
import { outageOf } from './usage.js';

export const keeperId = (taskQueue: string): string => `haulout-budget-${taskQueue}`;

const flag = z.boolean().optional();

/** All that a run has and wants, so that any one message restores a keeper that was terminated. */
export const askSchema = z.object({
  workflowId: z.string(),
  /** The first run's ID, which a rollout keeps as it continues. */
  asker: z.string(),
  /** Only rises, so that a late message counts for nothing. */
  version: z.int(),
  wants: z.array(
    z.object({ node: z.string(), uid: z.string(), held: flag, person: flag, limits: limitsSchema, granted: flag }),
  ),
});

export type Ask = z.output<typeof askSchema>;

/** Nodes are given by their UIDs. */
export interface Answer extends Pick<Ask, 'asker' | 'version'> {
  granted: string[];
  gone: string[];
  refused: (Refusal & { uids: string[] })[];
  /** With a refusal: nodes that are out of service, and that no run is bringing back. */
  unattended: string[];
}

interface Asker extends Omit<Ask, 'wants'> {
  askedAt: number;
  /** Of the last answer. */
  told?: { digest: string; at: number; count: number };
}

export interface Ledger {
  askers: Asker[];
  /** In the order of their arrival. */
  queue: (Want & { asker: string })[];
  /** Nodes whose slots came back since the last ruling. */
  returned: Want[];
}

const UNATTENDED = 100;

function replaceWants(ledger: Ledger, asker: string, wants: Want[]): void {
  const fresh = new Map(wants.map((want) => [want.uid, want]));
  const kept = ledger.queue.filter((want) => want.asker !== asker || fresh.delete(want.uid));
  const staying = new Set(kept);
  ledger.returned.push(...ledger.queue.filter((want) => want.granted && !staying.has(want)));
  ledger.queue = [...kept, ...[...fresh.values()].map((want) => ({ ...want, asker }))];
}

/** A want that was there before keeps its place and its slot. Gives whether the message counts. */
export function receive(ledger: Ledger, { wants, ...from }: Ask, now: number): boolean {
  const known = ledger.askers.find(({ asker }) => asker === from.asker);
  if (known && known.version >= from.version) return false;
  ledger.askers = [...ledger.askers.filter((each) => each !== known), { ...from, askedAt: now }];
  replaceWants(ledger, from.asker, wants);
  return true;
}

export function forget(ledger: Ledger, asker: string): void {
  ledger.askers = ledger.askers.filter((each) => each.asker !== asker);
  replaceWants(ledger, asker, []);
}

const digestOf = (answer: Answer): string => fingerprint(answer);

/** Notes an answer before it is sent. */
export function record(ledger: Ledger, answer: Answer, now: number): void {
  const own = (want: { asker: string }): boolean => want.asker === answer.asker;
  for (const want of ledger.queue) if (own(want) && answer.granted.includes(want.uid)) want.granted = true;
  ledger.queue = ledger.queue.filter((want) => !(own(want) && answer.gone.includes(want.uid)));
  const asker = ledger.askers.find(own);
  if (asker) asker.told = { digest: digestOf(answer), at: now, count: (asker.told?.count ?? 0) + 1 };
}

function answerOf({ asker, version }: Asker, own: [Want, Ruling][], unattended: string[]): Answer {
  const uids = (wanted: Ruling): string[] => own.filter(([, ruling]) => ruling === wanted).map(([{ uid }]) => uid);
  const refusals = new Map<string, Answer['refused'][number]>();
  for (const [{ uid }, ruling] of own) {
    if (typeof ruling === 'string') continue;
    const key = `${ruling.blocker.type} ${ruling.blocker.object}`;
    refusals.set(key, { ...ruling, uids: [...(refusals.get(key)?.uids ?? []), uid] });
  }
  const refused = [...refusals.values()];
  // Only a rollout has a choice of nodes.
  const chooses = refused.length > 0 && own.some(([{ limits }]) => limits);
  return {
    asker,
    version,
    granted: uids('granted'),
    gone: uids('gone'),
    refused,
    unattended: chooses ? unattended : [],
  };
}

export interface Due {
  answers: Answer[];
  /** When an answer that is held back becomes due. */
  wakeAt: number;
}

/** A grant is due at once. A new reason for the same wait is due ever more rarely, to keep histories short. */
export function answersDue(ledger: Ledger, rulings: Ruling[], unattended: string[], now: number): Due {
  const due: Due = { answers: [], wakeAt: Infinity };
  const byAsker = new Map<string, [Want, Ruling][]>(ledger.askers.map(({ asker }) => [asker, []]));
  for (const [index, want] of ledger.queue.entries()) byAsker.get(want.asker)?.push([want, rulings[index] ?? 'gone']);
  for (const asker of ledger.askers) {
    const own = byAsker.get(asker.asker) ?? [];
    const answer = answerOf(asker, own, unattended);
    const news = own.some(([{ granted }, ruling]) => ruling === 'gone' || (ruling === 'granted' && !granted));
    const { told } = asker;
    if (!news && (own.length === 0 || told?.digest === digestOf(answer))) continue;
    const at = news || !told ? now : told.at + 5 * quietMsOfPass(told.count);
    if (at <= now) due.answers.push(answer);
    else due.wakeAt = Math.min(due.wakeAt, at);
  }
  return due;
}

export function judge(ledger: Ledger, nodes: KubeNode[], rules: Rules, now: number): Due {
  const rulings = decideSlots(nodes, ledger.queue, rules);
  const refused = rulings.some((ruling) => typeof ruling !== 'string');
  const unattended = (refused ? nodes : [])
    .filter((node) => outageOf(node, rules.prefix) && !readLock(node))
    .slice(0, UNATTENDED);
  return answersDue(
    ledger,
    rulings,
    unattended.map(({ metadata }) => metadata.uid),
    now,
  );
}
