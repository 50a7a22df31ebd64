import { addOutOfServiceTaint, decideCordon } from '../../core/gate/cordon.js';
import type { Fence } from '../../core/gate/lock.js';
import { describeStamp } from '../../core/gate/stamp.js';
import type { GateState } from '../../core/gate/state.js';
import { changeNodeWithEvent } from '../gate/fenced-write.js';
import type { ActivityContext } from '../runtime/context.js';

export function cordonNode({ api }: ActivityContext, fence: Fence): Promise<GateState> {
  return changeNodeWithEvent(api, fence, decideCordon, () => ({
    reason: 'Draining',
    message: `The run ${fence.run.workflowId} drains the node`,
  }));
}

export function markPoweredOff({ api }: ActivityContext, input: Fence & { stamp: string }): Promise<GateState> {
  const message = `Declared powered off by ${describeStamp(input.stamp)}`;
  return changeNodeWithEvent(
    api,
    input,
    (node) => addOutOfServiceTaint(node, input.stamp),
    () => ({ reason: 'PoweredOff', message, warning: true }),
  );
}
