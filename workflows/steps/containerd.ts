// The steps that change containerd: `runtime`, `registry`, and a plain restart.
import { CancellationScope } from '@temporalio/workflow';
import type { Registry } from '../../core/containerd/registry-schema.js';
import type { Runtime } from '../../core/containerd/runtime-schema.js';
import { type HostCall, registryCall } from '../../core/host/call.js';
import { oneLineSummaryOf } from '../../core/host/summary.js';
import type { StepResult } from '../../core/steps/result.js';
import type { Run } from '../run/run.js';
import { runOnHost } from './pods.js';
import { StepFailure } from './runner.js';

/** After these failures, CRI is down for all that anyone knows. */
const CRI_DOWN = ['RollbackFailed', 'RestartFailed'];

/** Holds a node whose CRI is down. It may have no hold: a change in service has none, nor has a `finally` step. */
function holdBrokenNode(run: Run, failureType: string): Promise<void> {
  const { node } = run;
  const wanted = { stamp: run.newStamp(), reason: `${failureType} in the run ${node.fence.run.workflowId}` };
  return CancellationScope.nonCancellable(() =>
    node.fencedWrite(`Hold ${node.name}`, (activities, fence) =>
      activities.holdBrokenNode({ ...fence, hold: null, wanted }),
    ),
  );
}

/** Makes the change on the host, and then publishes the handlers on the Node and as RuntimeClasses. */
async function change(run: Run, does: string, call: HostCall, runtime?: Runtime): Promise<StepResult> {
  const { node, status } = run;
  const result = await runOnHost(run, does, call);
  const { error, ...details } = result;
  const { handlers, digest } = result;
  status.append('notes', ...result.warnings);
  if (handlers ?? digest) {
    const foreign = await CancellationScope.nonCancellable(() =>
      node.fencedWrite(`Publish the runtime of ${node.name}`, (activities, fence) =>
        activities.publishRuntime({ ...fence, handlers, digest, runtime }),
      ),
    );
    status.append(
      'notes',
      ...foreign.map((name) => `The RuntimeClass ${name} is someone else's, so it stays as it is.`),
    );
  }
  if (error && CRI_DOWN.includes(error.type)) await holdBrokenNode(run, error.type);
  if (error) throw new StepFailure(error, details);
  return { message: oneLineSummaryOf(result), details };
}

export const applyHandlers = (run: Run, runtime: Runtime): Promise<StepResult> =>
  change(run, "changes containerd's handlers", { request: { operation: 'runtime-apply', runtime } }, runtime);

export const applyMirrors = (run: Run, registry: Registry): Promise<StepResult> =>
  change(run, "changes containerd's mirrors", registryCall(registry));

export const restartContainerd = (run: Run): Promise<StepResult> =>
  change(run, 'restarts containerd', { request: { operation: 'runtime-restart' } });
