import { type Claim, currentNode } from '../../core/gate/lock.js';
import { leftByOthers, leftByRun } from '../../core/run/leftovers.js';
import type { Api } from './api.js';
import { surgesToEnd } from './drain/surge.js';
import { probesToRemove } from './probe.js';
import { NODES } from './resources.js';

/** Finds what carries these labels, and gives for each thing the call that undoes it. */
export type Leftovers = (api: Api, labelSelector: string) => Promise<(() => Promise<unknown>)[]>;

const KINDS = { probes: probesToRemove, surges: surgesToEnd } satisfies Record<string, Leftovers>;

export type LeftoverKind = keyof typeof KINDS;

async function find(api: Api, labelSelector: string, kinds?: LeftoverKind[]): ReturnType<Leftovers> {
  const finders = kinds?.map((kind) => KINDS[kind]) ?? Object.values(KINDS);
  return (await Promise.all(finders.map((finder) => finder(api, labelSelector)))).flat();
}

export async function clearRun(api: Api, runId: string, kinds?: LeftoverKind[]): Promise<void> {
  for (const undo of await find(api, leftByRun(runId), kinds)) await undo();
}

/** Undoes what this run left of these kinds; with no kinds, all that earlier runs left for this node. */
export async function clearLeftovers({ api }: { api: Api }, input: Claim & { own?: LeftoverKind[] }): Promise<void> {
  if (input.own) return clearRun(api, input.run.runId, input.own);
  const found = await find(api, leftByOthers(input));
  // Checked after the search, so that a late repeat cannot clear what a later run has made.
  currentNode(await api.get(NODES, { name: input.node }), input);
  for (const undo of found) await undo();
}
