import { cancelWithoutTemporal } from '../../activities/run/clean-up.js';
import { HauloutError } from '../../core/base/errors.js';
import { describeNodeAfterRun } from '../../core/contract/describe.js';
import { type Decision, decisionSchema } from '../../core/contract/messages.js';
import { readLock } from '../../core/gate/lock.js';
import type { Invocation } from '../action.js';
import { Connections } from '../connections.js';
import { readNode } from '../direct.js';
import type { RunFlags } from '../flags.js';
import { nodeArgument, readInput } from '../input.js';
import type { Output } from '../output.js';
import { progressPrinter } from '../print/progress.js';

interface Cancelled {
  workflowId: string;
  message: string;
}

async function cancelDirectly(connections: Connections, name: string): Promise<Cancelled> {
  const { api, node, target } = await readNode(connections, { node: name });
  const lock = readLock(node);
  if (!lock) throw new HauloutError('NoRun', `No run has locked ${name}. Nothing was changed.`);
  const state = describeNodeAfterRun(name, await cancelWithoutTemporal(api, target, lock), false);
  const { workflowId } = lock;
  return { workflowId, message: `The lock of ${workflowId} is freed; that run stops when it next looks. ${state}` };
}

/** Cancels the node's run and follows its clean-up. The imports are lazy, so `--direct` loads no Temporal. */
async function cancelThroughTemporal(
  connections: Connections,
  name: string,
  output: Output,
  restore?: Decision,
): Promise<Cancelled> {
  const { noWorkerError } = await import('../../client/errors.js');
  const { findRunOfNode } = await import('../../client/find.js');
  const { sendUpdate } = await import('../../client/messages.js');
  const { follow } = await import('../follow.js');
  const { temporal, handle } = await findRunOfNode(connections, name, 'open');
  const { workflowId } = handle;
  if (restore) await sendUpdate(temporal, handle, 'cancelAndRestore', restore);
  else await handle.cancel();
  try {
    const result = await follow<{ message: string }>(temporal, handle, {
      output,
      onStatus: progressPrinter(output, connections),
      onUnanswered: () => Promise.reject(noWorkerError(temporal, 'The cancellation takes effect when one does.')),
    });
    return {
      workflowId,
      message: result ? `The run had already finished. ${result.message}` : 'The run is cleaning up.',
    };
  } catch (error) {
    if (error instanceof HauloutError && error.type === 'Cancelled') return { workflowId, message: error.message };
    throw error;
  }
}

export async function cancel({
  args,
  flags,
  output,
}: Invocation<RunFlags & { restore?: boolean; direct?: boolean }>): Promise<void> {
  const node = await nodeArgument(args[0]);
  const decision = await readInput(decisionSchema, { by: flags.by });
  const result = await Connections.during(flags, (connections) =>
    flags.direct
      ? cancelDirectly(connections, node)
      : cancelThroughTemporal(connections, node, output, flags.restore ? decision : undefined),
  );
  output.result({ node, ...result }, result.message);
}
