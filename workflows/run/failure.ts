import { ActivityFailure, ApplicationFailure, TemporalFailure } from '@temporalio/workflow';
import { HauloutError } from '../../core/base/errors.js';

export interface Failure {
  type: string;
  message: string;
}

/** The type and message of a failure. Undefined for a bug, which must fail the task and leave the run open. */
export function failureOf(error: unknown): Failure | undefined {
  if (error instanceof HauloutError) return { type: error.type, message: error.message };
  if (error instanceof ActivityFailure && error.cause) return failureOf(error.cause);
  if (error instanceof ApplicationFailure) return { type: error.type ?? 'Error', message: error.message };
  return error instanceof TemporalFailure ? { type: error.name, message: error.message } : undefined;
}

/** What ends a run, or refuses an update, readably. */
export const asTemporalFailure = ({ type, message }: Failure, ...details: unknown[]): ApplicationFailure =>
  ApplicationFailure.nonRetryable(message, type, ...details);

/** Runs code that may throw a HauloutError, where Temporal needs a failure of its own. */
export function refusing<A extends unknown[], R>(code: (...args: A) => R): (...args: A) => R {
  return (...args) => {
    try {
      return code(...args);
    } catch (error) {
      throw error instanceof HauloutError ? asTemporalFailure(error) : error;
    }
  };
}
