import { retryUnlessRefused } from '../../activities/clients/kubernetes/errors.js';
import { changeNode } from '../../activities/clients/kubernetes/node.js';
import { undoLeftovers } from '../../activities/run/clean-up.js';
import { HauloutError } from '../../core/base/errors.js';
import { describeNodeAfterRun } from '../../core/contract/describe.js';
import { type Decision, decisionSchema } from '../../core/contract/messages.js';
import { readLock } from '../../core/gate/lock.js';
import { readGate } from '../../core/gate/state.js';
import { decideBreakLock } from '../../core/gate/unlock.js';
import type { Invocation } from '../action.js';
import { Connections } from '../connections.js';
import { readNode } from '../direct.js';
import type { RunFlags } from '../flags.js';
import { nodeArgument, readInput } from '../input.js';
import type { Output } from '../output.js';
import { narrator } from '../print/progress.js';

interface Cancelled {
  workflowId: string;
  message: string;
}

async function breakLock(connections: Connections, name: string): Promise<Cancelled> {
  const { api, node, target } = await readNode(connections, { node: name });
  const lock = readLock(node);
  if (!lock) throw new HauloutError('NoRun', `No run has locked ${name}. Nothing was changed.`);
  const changed = await retryUnlessRefused(() =>
    changeNode(api, target, (current) => decideBreakLock(current, target.prefix, lock)),
  );
  await retryUnlessRefused(() => undoLeftovers(api, lock.runId));
  const state = describeNodeAfterRun(name, readGate(changed.node, target.prefix), false);
  const { workflowId } = lock;
  return { workflowId, message: `The lock of ${workflowId} is freed; that run stops when it next looks. ${state}` };
}

async function cancelRun(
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
      onStatus: narrator(output, connections),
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
      ? breakLock(connections, node)
      : cancelRun(connections, node, output, flags.restore ? decision : undefined),
  );
  output.result({ node, ...result }, result.message);
}
