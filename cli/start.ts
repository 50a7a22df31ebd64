import { noWorker } from '../client/remote-run.js';
import { cancelUnlessBegun, startWorkflow } from '../client/start.js';
import type { Connections } from './connections.js';
import type { RunFlags } from './flags.js';
import { follow } from './follow.js';
import type { Output } from './output.js';
import { narrator } from './print/progress.js';

export interface Start<T> {
  workflow: string;
  input: { node: string; cluster?: string };
  flags: RunFlags;
  output: Output;
  /** The result as text. */
  print: (result: T) => string;
}

/** Starts a workflow, and follows it to its end unless told to detach. */
export async function startRun<T>(
  connections: Connections,
  { workflow, input, flags, output, print }: Start<T>,
): Promise<void> {
  const started = await startWorkflow(connections, workflow, input, { evenWithoutWorker: flags.detach });
  const { temporal, handle, polled } = started;
  const { workflowId } = handle;
  if (!polled) output.progress(noWorker(temporal, 'The run will begin when one does.').message);
  if (flags.detach) {
    output.result({ workflowId }, workflowId);
    return;
  }

  output.progress(`Started ${workflowId}. Ctrl-C detaches; the run goes on.`);
  const result = await follow<T>(temporal, handle, {
    output,
    onStatus: narrator(output, connections),
    onUnanswered: () => cancelUnlessBegun(started),
  });
  if (result !== undefined) {
    output.result(result, print(result));
    return;
  }
  output.result({ workflowId }, `Detached from ${workflowId}, which goes on. See "haulout node status ${input.node}".`);
}
