import { type Fence, readLock, requireCurrentNode, type RunRef } from '../../core/gate/lock.js';
import { leftByOthers, leftByRun } from '../../core/gate/run-labels.js';
import { decideUnlockAfterClose } from '../../core/gate/unlock.js';
import { jobEndCondition } from '../../core/jobs/job.js';
import { STEP_CONTAINER } from '../../core/jobs/step-job.js';
import { findLeftoverLoans } from '../checks/namespace-loan.js';
import { findLeftoverJobs } from '../checks/probe.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { postEvent } from '../clients/kubernetes/events.js';
import { changeNode } from '../clients/kubernetes/node.js';
import { JOBS, NODES } from '../clients/kubernetes/resources.js';
import type { Runs } from '../clients/temporal/runs.js';
import { findLeftoverSurges } from '../drain/surge.js';
import type { ActivityContext } from '../runtime/context.js';
import type { LeftoverFinder } from '../runtime/leftovers.js';

const KINDS = { probes: findLeftoverJobs, loans: findLeftoverLoans, surges: findLeftoverSurges } satisfies Record<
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

export async function undoLeftovers(
  api: KubernetesApi,
  runId: string,
  kinds?: LeftoverKind[],
  runs?: Runs,
): Promise<void> {
  for (const undo of await find(api, leftByRun(runId), kinds, runs)) await undo();
}

/** Undoes what this run left of these kinds; with no kinds, all that earlier runs left for this node. */
export async function clearLeftovers(
  { api, runs }: ActivityContext,
  input: Fence & { own?: LeftoverKind[] },
): Promise<void> {
  if (input.own) return undoLeftovers(api, input.run.runId, input.own, runs);
  const found = await find(api, leftByOthers(input), undefined, runs);
  // Checked after the search, so that a late repeat cannot clear what a later run has made.
  requireCurrentNode(await api.get(NODES, { name: input.node }), input);
  for (const undo of found) await undo();
}

/** For a run that has closed, and may have had no chance to do this itself. */
export function clearProbesOf({ api, runs }: ActivityContext, input: { closedRunId: string }): Promise<void> {
  return undoLeftovers(api, input.closedRunId, ['probes', 'loans'], runs);
}

/** A host transaction or a command must not be cut off halfway. */
async function hasStepRunning(api: KubernetesApi, runId: string): Promise<boolean> {
  const { items } = await api.list(JOBS, { labelSelector: leftByRun(runId) });
  return items.some(
    (job) => !jobEndCondition(job) && job.spec?.template.spec?.containers.some(({ name }) => name === STEP_CONTAINER),
  );
}

/** `run` must have closed. `later` asks to be called again; `cleared` comes with the node whose lock was freed. */
export async function cleanUpTerminatedRun(
  { api, runs }: { api: KubernetesApi; runs: Runs },
  run: RunRef,
  prefix: string,
): Promise<{ later?: boolean; cleared?: { node: string; message: string } }> {
  const { node: name, uid, finallyOwed } = (await runs.describe(run))?.checkpoint ?? {};
  if (!name || !uid) return {};
  const node = await api.get(NODES, { name });
  const gone = node?.metadata.uid !== uid;
  // Whoever took or freed the lock has cleared up.
  if (!gone && readLock(node)?.runId !== run.runId) return {};
  if (!gone && (await hasStepRunning(api, run.runId))) return { later: true };
  // The lock goes last, since it is what tells the next run, or the next listener, that something is left.
  await undoLeftovers(api, run.runId, undefined, runs);
  if (gone) return {};
  const target = { node: name, uid, prefix };
  const { before } = await changeNode(api, target, (current) => decideUnlockAfterClose(current, prefix, run));
  if (!before) return {};
  const message =
    `The run ${run.workflowId} was terminated, and its pods, surges, borrowed labels and lock are cleared. ` +
    `Any hold and cordon stay.${finallyOwed ? ' Its finally steps have not run.' : ''} Next: haulout retry ${name}`;
  await postEvent(api, target, { reason: 'RunCleared', message, warning: true, key: run.runId });
  return { cleared: { node: name, message } };
}
