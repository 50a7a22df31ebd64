// Sending queries and updates to a run.
import {
  isGrpcDeadlineError,
  ServiceError,
  type WorkflowHandle,
  WorkflowNotFoundError,
  WorkflowUpdateRPCTimeoutOrCancelledError,
} from '@temporalio/client';
import { HauloutError } from '../core/base/errors.js';
import type { RunStatus } from '../core/contract/record.js';
import type { Temporal } from './connections.js';
import { noWorkerError, toHauloutError } from './errors.js';

/** How long a live worker may take to answer. */
export const WORKER_TIMEOUT_MS = 8000;

/** Asks a run for its status. Returns undefined if no worker answers in time. */
export async function queryStatus<Status = RunStatus>(
  { runs }: Temporal,
  handle: WorkflowHandle,
  ms = WORKER_TIMEOUT_MS,
): Promise<Status | undefined> {
  try {
    return await runs.client.withDeadline(Date.now() + ms, () => handle.query<Status>('status'));
  } catch (error) {
    if (error instanceof ServiceError || isGrpcDeadlineError(error)) return undefined;
    throw error;
  }
}

/** Sends an update and returns the run's answer. If the run refuses it, that is thrown as a HauloutError. */
export async function sendUpdate<T>(
  temporal: Temporal,
  handle: WorkflowHandle,
  name: string,
  payload: unknown,
): Promise<T> {
  // An update that nobody answers stays queued, and could count much later. A query leaves nothing behind.
  if (!(await queryStatus(temporal, handle))) throw noWorkerError(temporal, 'Nothing was sent.');
  try {
    const send = (): Promise<T> => handle.executeUpdate<T, [unknown]>(name, { args: [payload] });
    return await temporal.runs.client.withDeadline(Date.now() + 30_000, send);
  } catch (error) {
    if (error instanceof WorkflowUpdateRPCTimeoutOrCancelledError)
      throw noWorkerError(temporal, 'The message may yet count.');
    if (error instanceof WorkflowNotFoundError)
      throw new HauloutError('NoRun', `The run ${handle.workflowId} has just ended.`);
    throw toHauloutError(error);
  }
}
