// A person who follows a run, and does only what its status asks for.
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { eventually } from '../support/eventually.js';
import { unique } from '../support/workloads.js';
import type { Run } from './checker/journal.js';
import type { Experiment } from './experiment.js';

const POLL_MS = 500;

/** Gives the answer of a call to Temporal, or undefined: it may be down, or have no worker to ask. */
export const tryWithDeadline = <T>({ cluster }: Experiment, call: () => Promise<T>): Promise<T | undefined> =>
  cluster.temporal.withDeadline(Date.now() + 5000, call).catch(() => undefined);

/** Starts a workflow once, though the first answers may be lost. */
export async function startOnce({ cluster }: Experiment, workflow: string, args: object[]) {
  const workflowId = unique(workflow);
  const options = { workflowId, taskQueue: cluster.taskQueue, args, workflowIdReusePolicy: 'REJECT_DUPLICATE' };
  const runId = await eventually(async () => {
    await cluster.temporal.workflow.start(workflow, options).catch((error) => {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    });
    return (await cluster.temporal.workflow.getHandle(workflowId).describe()).runId;
  });
  return cluster.run(workflowId, runId);
}

async function endOf(handle, { status, closeTime }): Promise<Partial<Run>> {
  const failure = status.name === 'FAILED' ? await eventually(() => handle.failure()) : undefined;
  return { outcome: failure?.type ?? status.name, message: failure?.message, closedAt: closeTime.getTime() };
}

/** Gives how the run ended. It is stuck if, with no outage, its status has shown no progress for `timeoutMs`. */
export async function follow(experiment: Experiment, handle, timeoutMs: number, answer): Promise<Partial<Run>> {
  let shown = '';
  let since = Date.now();
  let status = undefined;
  for (; Date.now() - Math.max(since, experiment.lastOutageEnd) < timeoutMs; await sleep(POLL_MS)) {
    const description = await tryWithDeadline(experiment, () => handle.describe());
    if (!description) continue;
    if (description.status.name !== 'RUNNING') return endOf(handle, description);
    const now = await tryWithDeadline(experiment, handle.status);
    if (!now) continue;
    status = now;
    // Blockers don't count: one that came and went for ever would hide a run that gets nowhere.
    const progress = [now.phase, now.evicted.length, now.steps.length, now.checks.length, now.waivers.length].join();
    if (progress !== shown) {
      shown = progress;
      since = Date.now();
    }
    await answer(now);
  }
  const { phase, waiting, blockers } = status ?? {};
  await tryWithDeadline(experiment, () => handle.terminate());
  return { outcome: 'STUCK', message: JSON.stringify({ phase, waiting, blockers }), closedAt: Date.now() };
}
