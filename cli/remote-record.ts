// Finding a run's record in Temporal.
import { QueryNotRegisteredError, type WorkflowHandle, WorkflowNotFoundError } from '@temporalio/client';
import type { Temporal } from '../client/connections.js';
import { noWorker, statusOf } from '../client/remote-run.js';
import { HauloutError } from '../core/base/errors.js';
import { type Checkpoint, MEMO_KEY } from '../core/contract/checkpoint.js';
import type { RunRecord } from '../core/contract/record.js';
import { isRollout, type RolloutStatus } from '../core/rollout/status.js';

/** Temporal ends these from outside, so the run itself never learns of it. */
const CUT_SHORT: Record<string, { type: string; verb: string } | undefined> = {
  TERMINATED: { type: 'Terminated', verb: 'was terminated' },
  TIMED_OUT: { type: 'TimedOut', verb: 'timed out' },
};

const isRecord = (value: unknown): value is RunRecord | RolloutStatus =>
  isRollout(value) || Array.isArray((value as Partial<RunRecord> | undefined)?.evicted);

/** The latest run with this workflow ID. One that was named after its node is passed over, as the node is meant. */
export async function runNamed({ runs }: Temporal, name: string): Promise<WorkflowHandle | undefined> {
  try {
    const { runId, memo } = await runs.client.workflow.getHandle(name).describe();
    if ((memo?.[MEMO_KEY] as Checkpoint | undefined)?.node === name) return undefined;
    return runs.client.workflow.getHandle(name, runId);
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

/** A run that succeeded or failed left its record in its history. For any other, a worker must be asked. */
export async function recordOf(temporal: Temporal, handle: WorkflowHandle): Promise<RunRecord | RolloutStatus> {
  const { status, closeTime, type } = await handle.describe();
  if (status.name === 'COMPLETED' || status.name === 'FAILED') {
    const details = (error: unknown): unknown => (error as { cause?: { details?: unknown[] } }).cause?.details?.[0];
    const left: unknown = await handle.result().catch(details);
    if (isRecord(left)) return left;
  }
  const record = await statusOf<unknown>(temporal, handle).catch((error: unknown) => {
    if (error instanceof QueryNotRegisteredError) return null;
    throw error;
  });
  if (record === undefined) throw noWorker(temporal, 'The record of this run needs one.');
  if (!isRecord(record)) {
    throw new HauloutError('NoRecord', `${handle.workflowId} is a run of ${type}, which keeps no record of a node.`);
  }
  const cut = CUT_SHORT[status.name];
  if (!cut) return record;
  const message = `The run ${cut.verb} in the phase ${record.phase}.`;
  if (isRollout(record)) {
    return {
      ...record,
      phase: 'failed',
      endedAt: closeTime?.toISOString(),
      message,
      error: { type: cut.type, message },
    };
  }
  const phases = record.phases.map((time) => ({ ...time, endedAt: time.endedAt ?? closeTime?.toISOString() }));
  return { ...record, phases, message, error: { type: cut.type, message } };
}
