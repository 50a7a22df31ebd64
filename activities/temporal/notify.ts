import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { dispatchOf, SEND_NOTICE, startOptions } from '../../core/notify/dispatch.js';
import type { Notice } from '../../core/notify/notice.js';
import type { Settings } from '../../core/settings.js';

/**
 * Sends a notice from outside any workflow, and resolves once Temporal has it. Those with the same `key` are sent
 * once, whichever process asks, for as long as Temporal keeps closed runs.
 */
export async function notifyOnce(
  { client, taskQueue }: { client: Client; taskQueue: string },
  settings: Pick<Settings, 'notify'>,
  notice: Notice,
  key: string,
): Promise<void> {
  const dispatch = dispatchOf(settings.notify, notice);
  if (!dispatch) return;
  try {
    await client.workflow.start(SEND_NOTICE, { ...startOptions(taskQueue, key), args: [dispatch] });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}
