import { isCancellation, log, proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import { durationMs } from '../core/base/duration.js';
import { validate } from '../core/base/input/validate.js';
import { dispatchSchema } from '../core/notify/dispatch.js';
import { asTemporalFailure, failureOf, refusing } from './run/failure.js';

/** Delivers one notice to each of its receivers, side by side. It fails where it has to give one up. */
export async function sendNotice(raw?: unknown): Promise<{ delivered: string[] }> {
  const { notice, receivers, retryFor } = refusing(() => validate(dispatchSchema, raw ?? {}, 'The input'))();
  const { firstExecutionRunId: id, startTime, namespace, taskQueue } = workflowInfo();
  const stamp = { id, at: startTime.toISOString(), namespace, taskQueue };

  const deliver = async (receiver: string): Promise<string[]> => {
    const { deliverNotice } = proxyActivities<Activities>({
      summary: `Tell ${receiver}`,
      startToCloseTimeout: '15s',
      scheduleToCloseTimeout: durationMs(retryFor),
      retry: { initialInterval: '1s', maximumInterval: '2m' },
    });
    try {
      await deliverNotice({ ...stamp, receiver, notice });
      return [];
    } catch (error) {
      const failure = isCancellation(error) ? undefined : failureOf(error);
      if (!failure) throw error;
      return [failure.type === 'NoticeUndelivered' ? failure.message : `The receiver ${receiver}: ${failure.message}.`];
    }
  };
  const causes = (await Promise.all(receivers.map(deliver))).flat();
  if (causes.length === 0) return { delivered: receivers };
  const failure = { type: 'NoticeUndelivered', message: `The notice was given up. ${causes.join(' ')}` };
  log.warn(failure.message, { event: 'notice-given-up', node: notice.node, errorType: failure.type });
  throw asTemporalFailure(failure);
}
