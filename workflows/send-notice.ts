import { log, proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import { durationMs } from '../core/base/duration.js';
import { HauloutError } from '../core/base/errors.js';
import { type Dispatch, dispatchSchema } from '../core/notify/dispatch.js';
import { failureOrRethrow } from './runtime/failure.js';
import { readInput, runWorkflow } from './runtime/workflow.js';

/** Delivers one notice to each of its receivers, side by side. It fails if it has to give up on one. */
export function sendNotice(raw?: unknown): Promise<{ delivered: string[] }> {
  return runWorkflow(async () => {
    const dispatch = readInput(dispatchSchema, raw);
    const outcomes = await Promise.all(dispatch.receivers.map((receiver) => deliver(dispatch, receiver)));
    const problems = outcomes.filter((problem) => problem !== undefined);
    if (problems.length === 0) return { delivered: dispatch.receivers };
    const error = new HauloutError('NoticeUndelivered', `The notice was given up. ${problems.join(' ')}`);
    log.warn(error.message, { event: 'notice-given-up', node: dispatch.notice.node, errorType: error.type });
    throw error;
  });
}

/** Tries one receiver for as long as the settings say. Returns why it was given up, if it was. */
async function deliver({ notice, retryFor }: Dispatch, receiver: string): Promise<string | undefined> {
  const { firstExecutionRunId: id, startTime, namespace, taskQueue } = workflowInfo();
  const { deliverNotice } = proxyActivities<Activities>({
    summary: `Tell ${receiver}`,
    startToCloseTimeout: '15s',
    scheduleToCloseTimeout: durationMs(retryFor),
    retry: { initialInterval: '1s', maximumInterval: '2m' },
  });
  try {
    await deliverNotice({ id, at: startTime.toISOString(), namespace, taskQueue, receiver, notice });
    return undefined;
  } catch (error) {
    const { type, message } = failureOrRethrow(error);
    return type === 'NoticeUndelivered' ? message : `The receiver ${receiver}: ${message}.`;
  }
}
