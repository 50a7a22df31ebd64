import {
  ApplicationFailure,
  CancelledFailure,
  TerminatedFailure,
  WorkflowFailedError,
  WorkflowUpdateFailedError,
} from '@temporalio/client';
import { HauloutError } from '../core/base/errors.js';
import type { Temporal } from './connections.js';

export const noWorkerError = ({ target }: Temporal, consequence: string): HauloutError =>
  new HauloutError(
    'NoWorker',
    `No worker answers on the task queue ${target.taskQueue} at ${target.connection.address}. ${consequence} ` +
      'Start one with "haulout worker".',
  );

/** A run's failure as a HauloutError of the same type. */
export function toHauloutError(error: unknown): unknown {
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
