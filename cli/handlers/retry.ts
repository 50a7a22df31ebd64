import { prepareRetry } from '../../client/retry.js';
import type { RunRecord } from '../../core/contract/record.js';
import type { Invocation } from '../action.js';
import { Connections } from '../connections.js';
import type { RunFlags } from '../flags.js';
import { nodeArgument } from '../input.js';
import { recordText } from '../print/record.js';
import { startRun } from '../start.js';

export async function retry({ args, flags, output }: Invocation<RunFlags & { assume?: string }>): Promise<void> {
  const node = await nodeArgument(args[0]);
  await Connections.during(flags, async (connections) => {
    const { earlier, workflow, input } = await prepareRetry(connections, node, flags.assume);
    output.progress(`Going on from ${earlier.workflowId}.`);
    await startRun(connections, {
      workflow,
      input,
      flags,
      output,
      print: (record: RunRecord) => recordText(record, connections),
    });
  });
}
