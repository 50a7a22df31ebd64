import {
  ApplicationFailure,
  CancellationScope,
  ChildWorkflowCancellationType,
  ChildWorkflowFailure,
  executeChild,
  isCancellation,
  ParentClosePolicy,
  TerminatedFailure,
} from '@temporalio/workflow';
import { workflowTaskTimeout } from '../../core/contract/temporal.js';
import { type Failure, failureOf } from '../run/failure.js';

export interface Ending<Result> {
  failure?: Failure;
  /** What it returned, or what its failure carries. */
  result?: Result;
}

/** Runs a workflow to its end. It is the child of this one only in name: nothing that happens here stops it. */
export async function seeThrough<Result>(
  workflow: string,
  workflowId: string,
  args: unknown[],
): Promise<Ending<Result>> {
  try {
    const result = await executeChild<(...args: unknown[]) => Promise<Result>>(workflow, {
      workflowId,
      args,
      workflowTaskTimeout,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancellationType: ChildWorkflowCancellationType.ABANDON,
    });
    return { result };
  } catch (error) {
    if (!(error instanceof ChildWorkflowFailure) || CancellationScope.current().consideredCancelled) throw error;
    const { cause } = error;
    if (isCancellation(error)) return { failure: { type: 'Cancelled', message: 'The run was cancelled.' } };
    if (cause instanceof TerminatedFailure)
      return { failure: { type: 'Terminated', message: 'The run was terminated.' } };
    const result = cause instanceof ApplicationFailure ? (cause.details?.[0] as Result | undefined) : undefined;
    return { result, failure: failureOf(cause) ?? { type: 'Error', message: error.message } };
  }
}
