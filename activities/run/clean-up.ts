// Cleaning up after a run: its Jobs, namespace loans and surges. A run does that itself with `clearLeftovers`, and then
// frees its lock with `letGoOfNode`. The listener does both for a terminated run, and `cancel --direct` for a run that
// Temporal cannot reach. The hold always stays.
import type { NodeRef } from '../../core/gate/change.js';
import { type Fence, readLock, type RunRef } from '../../core/gate/lock.js';
import { leftByOthers, leftByRun } from '../../core/gate/run-labels.js';
import { type GateState, readGate } from '../../core/gate/state.js';
import { decideBreakLock, decideUnlockAfterClose } from '../../core/gate/unlock.js';
import { jobEndCondition } from '../../core/jobs/job.js';
import { STEP_CONTAINER } from '../../core/jobs/step-job.js';
import { findLeftoverLoans } from '../checks/namespace-loan.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { retryUnlessRefused } from '../clients/kubernetes/errors.js';
import { postEvent } from '../clients/kubernetes/events.js';
import { changeNode, readCurrentNode } from '../clients/kubernetes/node.js';
import { JOBS, NODES } from '../clients/kubernetes/resources.js';
import { findLeftoverSurges } from '../drain/surge.js';
import { findLeftoverJobs } from '../jobs/job.js';
import type { Clients, LeftoverFinder } from '../runtime/context.js';

/** The kinds of thing that a run can leave. `probes` covers all its Jobs; histories record that name. */
const FINDERS = { probes: findLeftoverJobs, loans: findLeftoverLoans, surges: findLeftoverSurges };

export type LeftoverKind = keyof typeof FINDERS;

async function findLeftovers(
  clients: Clients,
  labelSelector: string,
  kinds?: LeftoverKind[],
): ReturnType<LeftoverFinder> {
  const finders = kinds?.map((kind) => FINDERS[kind]) ?? Object.values(FINDERS);
  return (await Promise.all(finders.map((finder) => finder(clients, labelSelector)))).flat();
}

/** Undoes what one run left of these kinds, or of all kinds. */
async function undoLeftovers(clients: Clients, runId: string, kinds?: LeftoverKind[]): Promise<void> {
  for (const undo of await findLeftovers(clients, leftByRun(runId), kinds)) await undo();
}

/** With `own`, undoes what this run left of those kinds. Without, undoes all that earlier runs left for the node. */
export async function clearLeftovers(clients: Clients, input: Fence & { own?: LeftoverKind[] }): Promise<void> {
  if (input.own) return undoLeftovers(clients, input.run.runId, input.own);
  const found = await findLeftovers(clients, leftByOthers(input));
  // Checked after the search, so that a late repeat cannot clear what a later run has made.
  await readCurrentNode(clients.api, input);
  for (const undo of found) await undo();
}

/** Removes the Jobs and loans of a run that has closed, and may have had no chance to do so itself. */
export function clearProbesOf(clients: Clients, input: { closedRunId: string }): Promise<void> {
  return undoLeftovers(clients, input.closedRunId, ['probes', 'loans']);
}

/** Whether one of the run's steps is still running. A host step or a command must not be cut off halfway. */
async function hasStepRunning(api: KubernetesApi, runId: string): Promise<boolean> {
  const { items } = await api.list(JOBS, { labelSelector: leftByRun(runId) });
  return items.some(
    (job) => !jobEndCondition(job) && job.spec?.template.spec?.containers.some(({ name }) => name === STEP_CONTAINER),
  );
}

/**
 * Cleans up after a run that Temporal terminated or timed out. The cordon and all that `retry` needs stay. `later` asks
 * to be called again, and `cleared` names the node whose lock was freed.
 */
export async function cleanUpTerminatedRun(
  { api, runs }: Required<Clients>,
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
  await undoLeftovers({ api, runs }, run.runId);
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

/**
 * Cancels a run without Temporal, and returns the gate as it is left. The run may be alive, so here the lock goes
 * first: without it, the run can create nothing more.
 */
export async function cancelWithoutTemporal(api: KubernetesApi, target: NodeRef, lock: RunRef): Promise<GateState> {
  const { node } = await retryUnlessRefused(() =>
    changeNode(api, target, (current) => decideBreakLock(current, target.prefix, lock)),
  );
  await retryUnlessRefused(() => undoLeftovers({ api }, lock.runId));
  return readGate(node, target.prefix);
}
