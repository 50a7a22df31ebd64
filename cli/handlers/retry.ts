import { defaultPayloadConverter } from '@temporalio/client';
import { findRunOfNode } from '../../client/find.js';
import { HauloutError } from '../../core/base/errors.js';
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
    const { run, handle, workflow, status } = await findRunOfNode(connections, node, 'last');
    if (status === 'RUNNING')
      throw new HauloutError('NodeBusy', `The run ${run.workflowId} is still working on ${node}.`);
    if (status === 'COMPLETED') {
      throw new HauloutError('NothingToRetry', `The last run on ${node}, ${run.workflowId}, succeeded.`);
    }
    const [payload] =
      (await handle.fetchHistory()).events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads ?? [];
    const assume = workflow === 'maintainNode' ? flags.assume : undefined;
    const input = {
      ...(payload && defaultPayloadConverter.fromPayload<object>(payload)),
      node,
      retryOf: run.runId,
      assume,
    };
    output.progress(`Going on from ${run.workflowId}.`);
    await startRun(connections, {
      workflow,
      input,
      flags,
      output,
      print: (record: RunRecord) => recordText(record, connections),
    });
  });
}
