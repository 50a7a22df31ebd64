import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  CancellationScope,
  ChildWorkflowCancellationType,
  ParentClosePolicy,
  startChild,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import type { Settings } from '../core/contract/settings.js';
import { workflowTaskTimeout } from '../core/contract/temporal.js';
import { dispatchOf, SEND_NOTICE } from '../core/notify/dispatch.js';
import type { Notice } from '../core/notify/notice.js';

/**
 * Hands a notice to a workflow that outlives this one, and so never waits for a receiver. Await it before ending or
 * continuing as new. Where nobody wants the notice, it adds nothing to the history.
 *
 * It links to this run, unless it names another.
 */
export async function notify(settings: Pick<Settings, 'notify'>, notice: Notice): Promise<void> {
  const { workflowType: workflow, workflowId, runId, taskQueue } = workflowInfo();
  const dispatch = dispatchOf(settings.notify, { run: { workflow, workflowId, runId }, ...notice });
  if (!dispatch) return;
  try {
    await CancellationScope.nonCancellable(() =>
      startChild(SEND_NOTICE, {
        workflowId: `${SEND_NOTICE}-${taskQueue}-${uuid4()}`,
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        workflowTaskTimeout,
        taskQueue,
        args: [dispatch],
        parentClosePolicy: ParentClosePolicy.ABANDON,
        cancellationType: ChildWorkflowCancellationType.ABANDON,
      }),
    );
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}
