import { isCancellation } from '@temporalio/workflow';
import type { Phase } from '../../core/contract/record.js';
import { asTemporalFailure, failureOf } from './failure.js';
import { Run } from './run.js';

/** The frame of a workflow that takes no lock, and so has nothing to clean up. */
export async function briefly<T extends { message: string }>(
  [first, last]: [Phase, Phase],
  main: (run: Run) => Promise<T>,
): Promise<T> {
  const run = new Run(first);
  const end = (phase: Phase, message?: string): Promise<void> => {
    run.record.message = message;
    return run.end(phase);
  };
  try {
    const result = await main(run);
    await end(last, result.message);
    return result;
  } catch (error) {
    const failure = isCancellation(error) ? undefined : failureOf(error);
    run.record.error = failure;
    if (failure ?? isCancellation(error)) await end(failure ? 'failed' : 'cancelled', failure?.message);
    throw failure ? asTemporalFailure(failure) : error;
  }
}
