import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import { leftByOthers, leftByRun } from '../../core/gate/run-labels.js';
import { loansToEnd } from '../checks/namespace-loan.js';
import { probesToRemove } from '../checks/probe.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { NODES } from '../clients/kubernetes/resources.js';
import type { Runs } from '../clients/temporal/runs.js';
import { surgesToEnd } from '../drain/surge.js';
import type { ActivityContext } from '../runtime/context.js';
import type { LeftoverFinder } from '../runtime/leftovers.js';

const KINDS = { probes: probesToRemove, loans: loansToEnd, surges: surgesToEnd } satisfies Record<
  string,
  LeftoverFinder
>;

export type LeftoverKind = keyof typeof KINDS;

async function find(
  api: KubernetesApi,
  labelSelector: string,
  kinds?: LeftoverKind[],
  runs?: Runs,
): ReturnType<LeftoverFinder> {
  const finders = kinds?.map((kind) => KINDS[kind]) ?? Object.values(KINDS);
  return (await Promise.all(finders.map((finder) => finder(api, labelSelector, runs)))).flat();
}

export async function clearRun(api: KubernetesApi, runId: string, kinds?: LeftoverKind[], runs?: Runs): Promise<void> {
  for (const undo of await find(api, leftByRun(runId), kinds, runs)) await undo();
}

/** Undoes what this run left of these kinds; with no kinds, all that earlier runs left for this node. */
export async function clearLeftovers(
  { api, runs }: ActivityContext,
  input: Fence & { own?: LeftoverKind[] },
): Promise<void> {
  if (input.own) return clearRun(api, input.run.runId, input.own, runs);
  const found = await find(api, leftByOthers(input), undefined, runs);
  // Checked after the search, so that a late repeat cannot clear what a later run has made.
  requireCurrentNode(await api.get(NODES, { name: input.node }), input);
  for (const undo of found) await undo();
}

/** For a run that has closed, and may have had no chance to do this itself. */
export function clearProbesOf({ api, runs }: ActivityContext, input: { closedRunId: string }): Promise<void> {
  return clearRun(api, input.closedRunId, ['probes', 'loans'], runs);
}
