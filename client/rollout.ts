import type { WorkflowHandle } from '@temporalio/client';
import { HauloutError } from '../core/base/errors.js';
import type { RunStatus } from '../core/contract/record.js';
import { isRollout, type RolloutStatus } from '../core/rollout/status.js';
import type { Temporal } from './connections.js';
import { findRunById } from './find.js';
import { queryStatus } from './messages.js';
import { readRecord } from './record.js';

/** By node, the status of its run. */
export type InFlight = Map<string, RunStatus>;

/** Each costs a query every second. */
const RUNS_ASKED = 12;
const RUN_MS = 2000;

export async function findRollout(
  temporal: Temporal,
  name: string,
): Promise<{ temporal: Temporal; handle: WorkflowHandle; status: RolloutStatus }> {
  const latest = name.trim() === '' ? undefined : await findRunById(temporal, name);
  const status = latest && (await readRecord(temporal, latest));
  if (!isRollout(status)) throw new HauloutError('NoRun', `Temporal has no rollout ${name}. Give its workflow ID.`);
  return { temporal, status, handle: temporal.runs.client.workflow.getHandle(name) };
}

/** A run that does not answer in time is left out. */
export async function runsInFlight(temporal: Temporal, { nodes, runPrefix }: RolloutStatus): Promise<InFlight> {
  const runs: InFlight = new Map();
  const ask = async ({ node }: { node: string }): Promise<void> => {
    const handle = temporal.runs.client.workflow.getHandle(runPrefix + node);
    const status = await queryStatus(temporal, handle, RUN_MS).catch(() => undefined);
    if (status) runs.set(node, status);
  };
  const running = nodes.filter(({ state }) => state === 'running');
  const oldest = running.toSorted((a, b) => Date.parse(a.startedAt ?? '') - Date.parse(b.startedAt ?? ''));
  await Promise.all(oldest.slice(0, RUNS_ASKED).map(ask));
  return runs;
}
