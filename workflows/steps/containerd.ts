import { CancellationScope } from '@temporalio/workflow';
import type { Runtime } from '../../core/containerd/runtime-schema.js';
import { type HostCall, registryCall } from '../../core/host/call.js';
import { oneLineSummaryOf } from '../../core/host/summary.js';
import type { StepResult } from '../../core/steps/result.js';
import type { Run } from '../run/run.js';
import { StepFailure } from './failure.js';
import { askHost } from './host.js';
import type { StepRunner } from './index.js';

/** After these, CRI is down for all that anyone knows. */
const BROKEN = ['RollbackFailed', 'RestartFailed'];

/** A standalone change has no hold, and a `finally` step may come after the release. */
function holdBroken(run: Run, type: string): Promise<void> {
  const wanted = { stamp: run.stamp(), reason: `${type} in the run ${run.claim.run.workflowId}` };
  return CancellationScope.nonCancellable(() =>
    run.step(`Hold ${run.claim.node}`, (a, claim) => a.holdBrokenNode({ ...claim, hold: null, wanted })),
  );
}

async function change(run: Run, does: string, call: HostCall, runtime?: Runtime): Promise<StepResult> {
  const result = await askHost(run, does, call);
  const { error, ...details } = result;
  const { handlers, digest } = result;
  run.record.notes.push(...result.warnings);
  if (handlers ?? digest) {
    const foreign = await CancellationScope.nonCancellable(() =>
      run.step(`Publish the runtime of ${run.claim.node}`, (a, claim) =>
        a.publishRuntime({ ...claim, handlers, digest, runtime }),
      ),
    );
    run.record.notes.push(
      ...foreign.map((name) => `The RuntimeClass ${name} is someone else's, so it stays as it is.`),
    );
  }
  if (error && BROKEN.includes(error.type)) await holdBroken(run, error.type);
  if (error) throw new StepFailure(error, details);
  return { message: oneLineSummaryOf(result), details };
}

export const runtime: StepRunner<'runtime'> = {
  run: (run, wanted) =>
    change(run, "changes containerd's handlers", { request: { operation: 'runtime-apply', runtime: wanted } }, wanted),
};

export const registry: StepRunner<'registry'> = {
  run: (run, wanted) => change(run, "changes containerd's mirrors", registryCall(wanted)),
};

export const restart = (run: Run): Promise<StepResult> =>
  change(run, 'restarts containerd', { request: { operation: 'runtime-restart' } });
