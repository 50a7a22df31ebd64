import { type WorkflowHandle, WorkflowNotFoundError } from '@temporalio/client';
import { findNode } from '../activities/clients/kubernetes/node.js';
import { HauloutError } from '../core/base/errors.js';
import { type Checkpoint, MEMO_KEY } from '../core/contract/checkpoint.js';
import { ANNOTATIONS } from '../core/gate/keys.js';
import { readRun, type RunRef } from '../core/gate/lock.js';
import type { LazyConnections, Temporal } from './connections.js';

/** The run that owns a node now, or that did last. */
export async function findRunOfNode(
  connections: LazyConnections,
  name: string,
  which: 'open' | 'last',
): Promise<{ temporal: Temporal; run: RunRef; handle: WorkflowHandle; workflow: string; status: string }> {
  const [temporal, node] = await Promise.all([
    connections.temporal(),
    connections.kubernetes().then((api) => findNode(api, name)),
  ]);
  const run = readRun(node, which === 'open' ? ANNOTATIONS.lock : ANNOTATIONS.lastRun);
  if (!run)
    throw new HauloutError('NoRun', which === 'open' ? `No run is working on ${name}.` : `${name} has had no run.`);
  const summary = await temporal.runs.describe(run);
  if (!summary) {
    const here = temporal.target.connection.address;
    throw new HauloutError(
      'NodeBusy',
      `The run ${run.workflowId} on ${name} belongs to another Temporal than ${here}.`,
    );
  }
  if (summary.status === 'FORGOTTEN' || (which === 'open' && summary.status !== 'RUNNING')) {
    const fate = summary.status === 'FORGOTTEN' ? "past Temporal's retention" : summary.status.toLowerCase();
    throw new HauloutError('NoRun', `The last run on ${name}, ${run.workflowId}, is ${fate}.`);
  }
  return { ...summary, temporal, run, handle: temporal.runs.client.workflow.getHandle(run.workflowId, run.runId) };
}

/** The latest run with this workflow ID. One that was named after its node is passed over, as the node is meant. */
export async function findRunById({ runs }: Temporal, name: string): Promise<WorkflowHandle | undefined> {
  try {
    const { runId, memo } = await runs.client.workflow.getHandle(name).describe();
    if ((memo?.[MEMO_KEY] as Checkpoint | undefined)?.node === name) return undefined;
    return runs.client.workflow.getHandle(name, runId);
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}
