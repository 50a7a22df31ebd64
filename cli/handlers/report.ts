import { type WorkflowHandle, WorkflowNotFoundError } from '@temporalio/client';
import { HauloutError } from '../../core/errors.js';
import { objectName } from '../../core/input/fields.js';
import type { RunRecord } from '../../core/run/record.js';
import type { Invocation } from '../action.js';
import { Connections, type Temporal } from '../connections.js';
import type { ClusterFlags } from '../flags.js';
import { recordText } from '../print/record.js';
import { noWorker, runOfNode, statusOf } from '../remote-run.js';

/** A workflow ID, or else the name of a node. */
async function findRun(connections: Connections, name: string): Promise<{ handle: WorkflowHandle; status: string }> {
  const handle = (await connections.temporal()).runs.client.workflow.getHandle(name);
  try {
    return { handle, status: (await handle.describe()).status.name };
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
    if (!objectName.safeParse(name).success) throw new HauloutError('NoRun', `Temporal has no run ${name}.`);
    return runOfNode(connections, name, 'last');
  }
}

const isRecord = (value: unknown): value is RunRecord =>
  Array.isArray((value as Partial<RunRecord> | undefined)?.phases);

/** A run that succeeded or failed left its record in its history. For any other, a worker must be asked. */
async function recordOf(temporal: Temporal, handle: WorkflowHandle, status: string): Promise<RunRecord> {
  if (status === 'COMPLETED' || status === 'FAILED') {
    const details = (error: unknown): unknown => (error as { cause?: { details?: unknown[] } }).cause?.details?.[0];
    const left: unknown = await handle.result().catch(details);
    if (isRecord(left)) return left;
  }
  const record = await statusOf(temporal, handle);
  if (!record) throw noWorker(temporal, 'The record of this run needs one.');
  return status === 'TERMINATED'
    ? { ...record, message: `The run was terminated in the phase ${record.phase}.` }
    : record;
}

export function report({ args: [name = ''], flags, output }: Invocation<ClusterFlags>): Promise<void> {
  return Connections.during(flags, async (connections) => {
    const { handle, status } = await findRun(connections, name);
    const record = await recordOf(await connections.temporal(), handle, status);
    output.result(record, recordText(record, connections));
  });
}
