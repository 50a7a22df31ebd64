// Clearing up after a run that had no chance to. The hold, the cordon and all that `retry` needs stay.
import { jobEnd } from '../../core/checks/probe.js';
import { decideAbandon } from '../../core/gate/abandon.js';
import { readLock, type RunRef } from '../../core/gate/lock.js';
import { leftByRun } from '../../core/run/leftovers.js';
import { CONTAINER } from '../../core/steps/job.js';
import type { Api } from '../kubernetes/api.js';
import { postEvent } from '../kubernetes/events.js';
import { clearRun } from '../kubernetes/leftovers.js';
import { changeNode } from '../kubernetes/node.js';
import { JOBS, NODES } from '../kubernetes/resources.js';
import type { Runs } from '../temporal/runs.js';

/** A host transaction or a command must not be cut off halfway. */
async function hasStepRunning(api: Api, runId: string): Promise<boolean> {
  const { items } = await api.list(JOBS, { labelSelector: leftByRun(runId) });
  return items.some(
    (job) => !jobEnd(job) && job.spec?.template.spec?.containers.some(({ name }) => name === CONTAINER),
  );
}

/** `run` must have closed. `later` asks to be called again; `cleared` comes with the node whose lock was freed. */
export async function sweepAfter(
  { api, runs }: { api: Api; runs: Runs },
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
  await clearRun(api, run.runId, undefined, runs);
  if (gone) return {};
  const target = { node: name, uid, prefix };
  const { before } = await changeNode(api, target, (current) => decideAbandon(current, prefix, run));
  if (!before) return {};
  const message =
    `The run ${run.workflowId} was terminated, and its pods, surges, borrowed labels and lock are cleared. ` +
    `Any hold and cordon stay.${finallyOwed ? ' Its finally steps have not run.' : ''} Next: haulout retry ${name}`;
  await postEvent(api, target, { reason: 'RunCleared', message, warning: true, key: run.runId });
  return { cleared: { node: name, message } };
}
