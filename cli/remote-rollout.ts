// Showing the progress of a rollout while a command follows it.
import { runsInFlight } from '../client/rollout.js';
import { cancelUnlessBegun, type Started } from '../client/start.js';
import type { RolloutStatus } from '../core/rollout/status.js';
import { follow } from './follow.js';
import type { Output } from './output.js';
import { rolloutNarrator, rolloutText } from './print/rollout.js';
import { Screen } from './screen.js';

/** What the table needs beside its nodes. */
const OTHER_ROWS = 12;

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
