import { defaultPayloadConverter } from '@temporalio/client';
import { HauloutError } from '../core/base/errors.js';
import type { RunRef } from '../core/gate/lock.js';
import type { LazyConnections } from './connections.js';
import { findRunOfNode } from './find.js';

/**
 * Prepares a retry of a node's last run: the same workflow with the same input, read from that run's history.
 * `assume` says whether a command with an unknown outcome was done.
 */
export async function prepareRetry(
  connections: LazyConnections,
  node: string,
  assume?: string,
): Promise<{ earlier: RunRef; workflow: string; input: { node: string } }> {
  const { run, handle, workflow, status, open } = await findRunOfNode(connections, node, 'last');
  if (open) throw new HauloutError('NodeBusy', `The run ${run.workflowId} is still working on ${node}.`);
  if (status === 'COMPLETED') {
    throw new HauloutError('NothingToRetry', `The last run on ${node}, ${run.workflowId}, succeeded.`);
  }
  const { events } = await handle.fetchHistory();
  const payload = events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads?.[0];
  const input = {
    ...(payload && defaultPayloadConverter.fromPayload<object>(payload)),
    node,
    retryOf: run.runId,
    assume: workflow === 'maintainNode' ? assume : undefined,
  };
  return { earlier: run, workflow, input };
}
