// Finding and following a rollout.
import type { WorkflowHandle } from '@temporalio/client';
import type { Temporal } from '../client/connections.js';
import { statusOf } from '../client/remote-run.js';
import { cancelUnlessBegun, type Started } from '../client/start.js';
import { HauloutError } from '../core/base/errors.js';
import { isRollout, type RolloutStatus } from '../core/rollout/status.js';
import { follow } from './follow.js';
import type { Output } from './output.js';
import { type InFlight, rolloutNarrator, rolloutText } from './print/rollout.js';
import { recordOf, runNamed } from './remote-record.js';
import { Screen } from './screen.js';

/** Each costs a query every second. */
const RUNS_ASKED = 12;
const RUN_MS = 2000;
/** What the table needs beside its nodes. */
const OTHER_ROWS = 12;

export async function findRollout(
  temporal: Temporal,
  name: string,
): Promise<{ temporal: Temporal; handle: WorkflowHandle; status: RolloutStatus }> {
  const latest = name.trim() === '' ? undefined : await runNamed(temporal, name);
  const status = latest && (await recordOf(temporal, latest));
  if (!isRollout(status)) throw new HauloutError('NoRun', `Temporal has no rollout ${name}. Give its workflow ID.`);
  return { temporal, status, handle: temporal.runs.client.workflow.getHandle(name) };
}

/** A run that does not answer in time is left out. */
export async function runsInFlight(temporal: Temporal, { nodes, runPrefix }: RolloutStatus): Promise<InFlight> {
  const runs: InFlight = new Map();
  const ask = async ({ node }: { node: string }): Promise<void> => {
    const handle = temporal.runs.client.workflow.getHandle(runPrefix + node);
    const status = await statusOf(temporal, handle, RUN_MS).catch(() => undefined);
    if (status) runs.set(node, status);
  };
  const running = nodes.filter(({ state }) => state === 'running');
  const oldest = running.toSorted((a, b) => Date.parse(a.startedAt ?? '') - Date.parse(b.startedAt ?? ''));
  await Promise.all(oldest.slice(0, RUNS_ASKED).map(ask));
  return runs;
}

/** On a terminal it keeps a table current, and elsewhere it logs each change. */
export async function followRollout(rollout: Omit<Started, 'polled'>, output: Output): Promise<void> {
  const { temporal, handle } = rollout;
  const screen = process.stderr.isTTY ? new Screen(process.stderr) : undefined;
  const narrate = rolloutNarrator();
  const drawing = { busy: false, over: false };
  const show = async (status: RolloutStatus): Promise<void> => {
    if (drawing.busy) return;
    drawing.busy = true;
    const runs = await runsInFlight(temporal, status);
    drawing.busy = false;
    if (drawing.over) return;
    if (screen) screen.draw(rolloutText(status, runs, Math.max(screen.rows - OTHER_ROWS, 3)));
    else narrate(status, runs).forEach(output.progress);
  };
  const result = await follow<RolloutStatus, RolloutStatus>(temporal, handle, {
    output: { progress: (text) => (screen ? screen.draw(text) : output.progress(text)) },
    onStatus: (status) => void show(status),
    onUnanswered: () => cancelUnlessBegun(rollout),
  }).finally(() => {
    drawing.over = true;
    screen?.clear();
  });
  const { workflowId } = handle;
  if (!result) {
    output.result({ workflowId }, `Detached. The rollout goes on: see "haulout rollout status ${workflowId}".`);
    return;
  }
  output.result(result, rolloutText(result));
  if (result.counts.failed > 0) process.exitCode = 1;
}
