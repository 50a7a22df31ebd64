// What the keeper of the budget knows, and the messages between it and those who ask.
import * as z from 'zod';
import { fingerprint } from '../base/fingerprint.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import { quietMsAfter } from '../base/watch.js';
import { readLock } from '../gate/lock.js';
import { type BudgetRules, decideSlots, type SlotDecision, type SlotRefusal, type WantedSlot } from './grant.js';
import { limitsSchema } from './settings.js';
import { outageOf } from './usage.js';

export const budgetWorkflowId = (taskQueue: string): string => `haulout-budget-${taskQueue}`;

const flag = z.boolean().optional();

/** All that a run has and wants, so that any one message restores a keeper that was terminated. */
export const slotRequestSchema = z.object({
  workflowId: z.string(),
  /** The first run's ID, which a rollout keeps as it continues. */
  asker: z.string(),
  /** Only rises, so that a late message counts for nothing. */
  version: z.int(),
  wants: z.array(
    z.object({ node: z.string(), uid: z.string(), held: flag, person: flag, limits: limitsSchema, granted: flag }),
  ),
});

export type SlotRequest = z.output<typeof slotRequestSchema>;

/** Nodes are given by their UIDs. */
export interface SlotResponse extends Pick<SlotRequest, 'asker' | 'version'> {
  granted: string[];
  gone: string[];
  refused: (SlotRefusal & { uids: string[] })[];
  /** With a refusal: nodes that are out of service, and that no run is bringing back. */
  unattended: string[];
}

interface Requester extends Omit<SlotRequest, 'wants'> {
  askedAt: number;
  /** Of the last answer. */
  told?: { digest: string; at: number; count: number };
}

export interface BudgetState {
  askers: Requester[];
  /** In the order of their arrival. */
  queue: (WantedSlot & { asker: string })[];
  /** Nodes whose slots came back since the last ruling. */
  returned: WantedSlot[];
}

const UNATTENDED = 100;

function replaceWants(ledger: BudgetState, asker: string, wants: WantedSlot[]): void {
  const fresh = new Map(wants.map((want) => [want.uid, want]));
  const kept = ledger.queue.filter((want) => want.asker !== asker || fresh.delete(want.uid));
  const staying = new Set(kept);
  ledger.returned.push(...ledger.queue.filter((want) => want.granted && !staying.has(want)));
  ledger.queue = [...kept, ...[...fresh.values()].map((want) => ({ ...want, asker }))];
}

/** A want that was there before keeps its place and its slot. Gives whether the message counts. */
export function applyRequest(ledger: BudgetState, { wants, ...from }: SlotRequest, now: number): boolean {
  const known = ledger.askers.find(({ asker }) => asker === from.asker);
  if (known && known.version >= from.version) return false;
  ledger.askers = [...ledger.askers.filter((each) => each !== known), { ...from, askedAt: now }];
  replaceWants(ledger, from.asker, wants);
  return true;
}

export function removeRequester(ledger: BudgetState, asker: string): void {
  ledger.askers = ledger.askers.filter((each) => each.asker !== asker);
  replaceWants(ledger, asker, []);
}

const digestOf = (answer: SlotResponse): string => fingerprint(answer);

/** Notes an answer before it is sent. */
export function recordResponse(ledger: BudgetState, answer: SlotResponse, now: number): void {
  const own = (want: { asker: string }): boolean => want.asker === answer.asker;
  for (const want of ledger.queue) if (own(want) && answer.granted.includes(want.uid)) want.granted = true;
  ledger.queue = ledger.queue.filter((want) => !(own(want) && answer.gone.includes(want.uid)));
  const asker = ledger.askers.find(own);
  if (asker) asker.told = { digest: digestOf(answer), at: now, count: (asker.told?.count ?? 0) + 1 };
}

function answerOf(
  { asker, version }: Requester,
  own: [WantedSlot, SlotDecision][],
  unattended: string[],
): SlotResponse {
  const uids = (wanted: SlotDecision): string[] =>
    own.filter(([, ruling]) => ruling === wanted).map(([{ uid }]) => uid);
  const refusals = new Map<string, SlotResponse['refused'][number]>();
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

export interface DueResponses {
  answers: SlotResponse[];
  /** When an answer that is held back becomes due. */
  wakeAt: number;
}

/** A grant is due at once. A new reason for the same wait is due ever more rarely, to keep histories short. */
export function responsesDue(
  ledger: BudgetState,
  rulings: SlotDecision[],
  unattended: string[],
  now: number,
): DueResponses {
  const due: DueResponses = { answers: [], wakeAt: Infinity };
  const byAsker = new Map<string, [WantedSlot, SlotDecision][]>(ledger.askers.map(({ asker }) => [asker, []]));
  for (const [index, want] of ledger.queue.entries()) byAsker.get(want.asker)?.push([want, rulings[index] ?? 'gone']);
  for (const asker of ledger.askers) {
    const own = byAsker.get(asker.asker) ?? [];
    const answer = answerOf(asker, own, unattended);
    const news = own.some(([{ granted }, ruling]) => ruling === 'gone' || (ruling === 'granted' && !granted));
    const { told } = asker;
    if (!news && (own.length === 0 || told?.digest === digestOf(answer))) continue;
    const at = news || !told ? now : told.at + 5 * quietMsAfter(told.count);
    if (at <= now) due.answers.push(answer);
    else due.wakeAt = Math.min(due.wakeAt, at);
  }
  return due;
}

export function decideResponses(ledger: BudgetState, nodes: KubeNode[], rules: BudgetRules, now: number): DueResponses {
  const rulings = decideSlots(nodes, ledger.queue, rules);
  const refused = rulings.some((ruling) => typeof ruling !== 'string');
  const unattended = (refused ? nodes : [])
    .filter((node) => outageOf(node, rules.prefix) && !readLock(node))
    .slice(0, UNATTENDED);
  return responsesDue(
    ledger,
    rulings,
    unattended.map(({ metadata }) => metadata.uid),
    now,
  );
}
