import { type Claim, currentNode } from '../../core/gate/lock.js';
import { leftByOthers, leftByRun } from '../../core/run/leftovers.js';
import type { ActivityContext } from '../context.js';
import type { Runs } from '../temporal/runs.js';
import type { Api } from './api.js';
import { loansToEnd } from './checks/loan.js';
import { probesToRemove } from './checks/probe.js';
import { surgesToEnd } from './drain/surge.js';
import { NODES } from './resources.js';

/** Finds what carries these labels, and gives for each thing the call that undoes it. Temporal may be down. */
export type Leftovers = (api: Api, labelSelector: string, runs?: Runs) => Promise<(() => Promise<unknown>)[]>;

const KINDS = { probes: probesToRemove, loans: loansToEnd, surges: surgesToEnd } satisfies Record<string, Leftovers>;

export type LeftoverKind = keyof typeof KINDS;

async function find(api: Api, labelSelector: string, kinds?: LeftoverKind[], runs?: Runs): ReturnType<Leftovers> {
  const finders = kinds?.map((kind) => KINDS[kind]) ?? Object.values(KINDS);
  return (await Promise.all(finders.map((finder) => finder(api, labelSelector, runs)))).flat();
}

export async function clearRun(api: Api, runId: string, kinds?: LeftoverKind[], runs?: Runs): Promise<void> {
  for (const undo of await find(api, leftByRun(runId), kinds, runs)) await undo();
}

/** Undoes what this run left of these kinds; with no kinds, all that earlier runs left for this node. */
export async function clearLeftovers(
  { api, runs }: ActivityContext,
  input: Claim & { own?: LeftoverKind[] },
): Promise<void> {
  if (input.own) return clearRun(api, input.run.runId, input.own, runs);
  const found = await find(api, leftByOthers(input), undefined, runs);
  // Checked after the search, so that a late repeat cannot clear what a later run has made.
  currentNode(await api.get(NODES, { name: input.node }), input);
  for (const undo of found) await undo();
}

/** For a run that has closed, and may have had no chance to do this itself. */
export function clearProbesOf({ api, runs }: ActivityContext, input: { closedRunId: string }): Promise<void> {
  return clearRun(api, input.closedRunId, ['probes', 'loans'], runs);
}
