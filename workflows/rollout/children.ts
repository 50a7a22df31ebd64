import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  ChildWorkflowFailure,
  getExternalWorkflowHandle,
  isCancellation,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { Origin } from '../../core/budget/origin.js';
import type { RolloutInput } from '../../core/contract/inputs.js';
import { childOf } from '../../core/contract/rollout-task.js';
import { workflowTaskTimeout } from '../../core/contract/temporal.js';
import type { Cause } from '../../core/rollout/fleet.js';
import { causeOfFailure } from '../../core/rollout/outcome.js';

/** The outcome is null where the run succeeds. A child outlives the run that started it, which may continue as new. */
export async function startRun(
  workflowId: string,
  node: string,
  rollout: RolloutInput,
): Promise<{ outcome: Promise<Cause | null> }> {
  const { workflow, input } = childOf(rollout);
  const origin: Origin = { slot: 'given', rollout: workflowInfo().workflowId };
  try {
    const child = await startChild(workflow, {
      workflowId,
      args: [{ ...input, node }, origin],
      workflowTaskTimeout,
      parentClosePolicy: 'ABANDON',
      cancellationType: 'ABANDON',
    });
    const failed = (error: unknown): Cause => {
      if (error instanceof ChildWorkflowFailure) return causeOfFailure(error.cause);
      throw error;
    };
    return { outcome: child.result().then(() => null, failed) };
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    return { outcome: Promise.resolve({ type: 'NodeBusy', message: `the run ${workflowId} is still open` }) };
  }
}

/** A run that has just ended is no error. */
export async function cancelRun(workflowId: string): Promise<void> {
  try {
    await getExternalWorkflowHandle(workflowId).cancel();
  } catch (error) {
    if (isCancellation(error)) throw error;
  }
}
