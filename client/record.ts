// Finding a run's record in Temporal.
import { QueryNotRegisteredError, type WorkflowHandle } from '@temporalio/client';
import { HauloutError } from '../core/base/errors.js';
import type { RunRecord } from '../core/contract/record.js';
import { isRollout, type RolloutStatus } from '../core/rollout/status.js';
import type { Temporal } from './connections.js';
import { noWorkerError } from './errors.js';
import { queryStatus } from './messages.js';

/** Temporal ends these from outside, so the run itself never learns of it. */
const CUT_SHORT: Record<string, { type: string; verb: string } | undefined> = {
  TERMINATED: { type: 'Terminated', verb: 'was terminated' },
  TIMED_OUT: { type: 'TimedOut', verb: 'timed out' },
};

const isRecord = (value: unknown): value is RunRecord | RolloutStatus =>
  isRollout(value) || Array.isArray((value as Partial<RunRecord> | undefined)?.evicted);

/** A run that succeeded or failed left its record in its history. For any other, a worker must be asked. */
export async function readRecord(temporal: Temporal, handle: WorkflowHandle): Promise<RunRecord | RolloutStatus> {
  const { status, closeTime, type } = await handle.describe();
  if (status.name === 'COMPLETED' || status.name === 'FAILED') {
    const details = (error: unknown): unknown => (error as { cause?: { details?: unknown[] } }).cause?.details?.[0];
    const left: unknown = await handle.result().catch(details);
    if (isRecord(left)) return left;
  }
  const record = await queryStatus<unknown>(temporal, handle).catch((error: unknown) => {
    if (error instanceof QueryNotRegisteredError) return null;
    throw error;
  });
  if (record === undefined) throw noWorkerError(temporal, 'The record of this run needs one.');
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
