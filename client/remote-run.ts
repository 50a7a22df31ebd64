// Talking to a run through Temporal.
import {
  ApplicationFailure,
  CancelledFailure,
  isGrpcDeadlineError,
  ServiceError,
  TerminatedFailure,
  WorkflowFailedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
  WorkflowUpdateRPCTimeoutOrCancelledError,
} from '@temporalio/client';
import { findNode } from '../activities/clients/kubernetes/node.js';
import { HauloutError } from '../core/base/errors.js';
import type { RunStatus } from '../core/contract/record.js';
import { ANNOTATIONS } from '../core/gate/keys.js';
import { readRun, type RunRef } from '../core/gate/lock.js';
import type { LazyConnections, Temporal } from './connections.js';

/** How long a live worker may take to answer. */
export const WORKER_MS = 8000;

export const noWorker = ({ target }: Temporal, consequence: string): HauloutError =>
  new HauloutError(
    'NoWorker',
    `No worker answers on the task queue ${target.taskQueue} at ${target.connection.address}. ${consequence} ` +
      'Start one with "haulout worker".',
  );

/** Undefined where no worker answers in time. */
export async function statusOf<Status = RunStatus>(
  { runs }: Temporal,
  handle: WorkflowHandle,
  ms = WORKER_MS,
): Promise<Status | undefined> {
  try {
    return await runs.client.withDeadline(Date.now() + ms, () => handle.query<Status>('status'));
  } catch (error) {
    if (error instanceof ServiceError || isGrpcDeadlineError(error)) return undefined;
    throw error;
  }
}

/** A run's failure as a HauloutError of the same type. */
export function asRefusal(error: unknown): unknown {
  if (!(error instanceof WorkflowFailedError || error instanceof WorkflowUpdateFailedError)) return error;
  const { cause } = error;
  if (cause instanceof ApplicationFailure) return new HauloutError(cause.type ?? 'Error', cause.message, { cause });
  if (cause instanceof CancelledFailure) return new HauloutError('Cancelled', 'The run was cancelled.');
  if (!(cause instanceof TerminatedFailure)) return new HauloutError('Error', cause?.message ?? error.message);
  return new HauloutError(
    'Terminated',
    'The run was terminated. Any hold and cordon stay; the next run clears the rest.',
  );
}

/** The run that owns a node now, or that did last. */
export async function runOfNode(
  connections: LazyConnections,
  name: string,
  which: 'open' | 'last',
): Promise<{ temporal: Temporal; run: RunRef; handle: WorkflowHandle; workflow: string; status: string }> {
  const [temporal, node] = await Promise.all([
    connections.temporal(),
    connections.kubernetes().then((api) => findNode(api, name)),
  ]);
  const run = readRun(node, which === 'open' ? ANNOTATIONS.lock : ANNOTATIONS.lastRun);
  if (!run)
    throw new HauloutError('NoRun', which === 'open' ? `No run is working on ${name}.` : `${name} has had no run.`);
  const summary = await temporal.runs.describe(run);
  if (!summary) {
    const here = temporal.target.connection.address;
    throw new HauloutError(
      'NodeBusy',
      `The run ${run.workflowId} on ${name} belongs to another Temporal than ${here}.`,
    );
  }
  if (summary.status === 'FORGOTTEN' || (which === 'open' && summary.status !== 'RUNNING')) {
    const fate = summary.status === 'FORGOTTEN' ? "past Temporal's retention" : summary.status.toLowerCase();
    throw new HauloutError('NoRun', `The last run on ${name}, ${run.workflowId}, is ${fate}.`);
  }
  return { ...summary, temporal, run, handle: temporal.runs.client.workflow.getHandle(run.workflowId, run.runId) };
}

/** Sends an update, so that a refusal comes straight back. */
export async function sendUpdate<T>(
  temporal: Temporal,
  handle: WorkflowHandle,
  name: string,
  payload: unknown,
): Promise<T> {
  // An update that nobody answers stays queued, and could count much later. A query leaves nothing behind.
  if (!(await statusOf(temporal, handle))) throw noWorker(temporal, 'Nothing was sent.');
  try {
    const send = (): Promise<T> => handle.executeUpdate<T, [unknown]>(name, { args: [payload] });
    return await temporal.runs.client.withDeadline(Date.now() + 30_000, send);
  } catch (error) {
    if (error instanceof WorkflowUpdateRPCTimeoutOrCancelledError)
      throw noWorker(temporal, 'The message may yet count.');
    if (error instanceof WorkflowNotFoundError)
      throw new HauloutError('NoRun', `The run ${handle.workflowId} has just ended.`);
    throw asRefusal(error);
  }
}
