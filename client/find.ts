// Finding a run, by its node or by its workflow ID.
import type { WorkflowHandle } from '@temporalio/client';
import { findNode } from '../activities/clients/kubernetes/node.js';
import type { RunSummary } from '../activities/clients/temporal/runs.js';
import { describeWorkflow } from '../activities/clients/temporal/workflows.js';
import { HauloutError } from '../core/base/errors.js';
import { type Checkpoint, MEMO_KEY } from '../core/contract/checkpoint.js';
import { ANNOTATIONS } from '../core/gate/keys.js';
import { readRun, type RunRef } from '../core/gate/lock.js';
import type { LazyConnections, Temporal } from './connections.js';

/** Finds the run that owns a node now, or the one that owned it last, from the Node's annotations. */
export async function findRunOfNode(
  connections: LazyConnections,
  name: string,
  which: 'open' | 'last',
): Promise<RunSummary & { temporal: Temporal; run: RunRef; handle: WorkflowHandle }> {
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
  if (summary.status === 'FORGOTTEN' || (which === 'open' && !summary.open)) {
    const fate = summary.status === 'FORGOTTEN' ? "past Temporal's retention" : summary.status.toLowerCase();
    throw new HauloutError('NoRun', `The last run on ${name}, ${run.workflowId}, is ${fate}.`);
  }
  return { ...summary, temporal, run, handle: temporal.runs.client.workflow.getHandle(run.workflowId, run.runId) };
}

/** Finds the latest run with this workflow ID. If that is also its node's name, the node is meant, and none is found. */
export async function findRunById({ runs }: Temporal, name: string): Promise<WorkflowHandle | undefined> {
  const description = await describeWorkflow(runs.client.workflow.getHandle(name));
  const checkpoint = description?.memo?.[MEMO_KEY] as Checkpoint | undefined;
  if (!description || checkpoint?.node === name) return undefined;
  return runs.client.workflow.getHandle(name, description.runId);
}
