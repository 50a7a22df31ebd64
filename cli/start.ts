import { noWorkerError } from '../client/errors.js';
import { cancelUnlessBegun, type Started, startWorkflow } from '../client/start.js';
import type { Connections } from './connections.js';
import type { RunFlags } from './flags.js';
import { follow } from './follow.js';
import type { Output } from './output.js';
import { progressPrinter } from './print/progress.js';

export interface StartRequest<T> {
  workflow: string;
  input: { node: string; cluster?: string };
  flags: RunFlags;
  output: Output;
  /** Formats the result. */
  print: (result: T) => string;
}

/** Starts a workflow and prints its ID. Returns it for following, or undefined with `--detach`. */
export async function startAndAnnounce(
  connections: Connections,
  { workflow, input, flags, output }: Omit<StartRequest<never>, 'print' | 'input'> & { input: { cluster?: string } },
): Promise<Started | undefined> {
  const started = await startWorkflow(connections, workflow, input, { evenWithoutWorker: flags.detach });
  const { workflowId } = started.handle;
  if (!started.polled) output.progress(noWorkerError(started.temporal, 'The run will begin when one does.').message);
  if (flags.detach) output.result({ workflowId }, workflowId);
  else output.progress(`Started ${workflowId}. Ctrl-C detaches; the run goes on.`);
  return flags.detach ? undefined : started;
}

/** Starts a workflow on one node, and follows it to its end unless told to detach. */
export async function startRun<T>(connections: Connections, start: StartRequest<T>): Promise<void> {
  const { input, output, print } = start;
  const started = await startAndAnnounce(connections, start);
  if (!started) return;
  const { temporal, handle } = started;
  const { workflowId } = handle;
  const result = await follow<T>(temporal, handle, {
    output,
    onStatus: progressPrinter(output, connections),
    onUnanswered: () => cancelUnlessBegun(started),
  });
  if (result !== undefined) {
    output.result(result, print(result));
    return;
  }
  output.result({ workflowId }, `Detached from ${workflowId}, which goes on. See "haulout node status ${input.node}".`);
}
