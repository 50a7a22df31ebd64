import { proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import { asTemporalFailure, failureOf } from './run/failure.js';

const { describeWorker } = proxyActivities<Activities>({ startToCloseTimeout: '5s', retry: { maximumAttempts: 1 } });

/** Gives the API server of the worker that answers. Changes nothing. */
export async function checkWorker(input?: { cluster?: string }): Promise<string> {
  try {
    return await describeWorker({ cluster: input?.cluster, run: { runId: workflowInfo().runId } });
  } catch (error) {
    const failure = failureOf(error);
    const type = failure?.type === 'WrongCluster' ? failure.type : 'WorkerFailed';
    throw failure ? asTemporalFailure({ type, message: `A worker answers, but: ${failure.message}` }) : error;
  }
}
