import type * as z from 'zod';
import type { RunRecord } from '../../core/contract/record.js';
import { hostPolicyOf } from '../../core/host/policy.js';
import type { StepResult } from '../../core/steps/result.js';
import { lock } from '../gate/lock.js';
import { runOnNode } from '../run/run-on-node.js';
import type { NodeInput, Run } from '../run/run.js';
import { readInput } from '../runtime/workflow.js';
import { recordStep } from './index.js';

/** The runbook of the workflows that make one change to containerd: under the lock, with no hold and no drain. */
export function changeContainerdInService<Input extends NodeInput>(
  kind: string,
  schema: z.ZodType<Input>,
  raw: unknown,
  change: (run: Run, input: Input) => Promise<StepResult>,
): Promise<RunRecord> {
  return runOnNode({ firstPhase: 'working' }, async (run) => {
    const input = readInput(schema, raw);
    const { settings } = await run.begin(input);
    // Refuses before the lock where host steps are off.
    hostPolicyOf(settings);
    run.checkpoint.set({ workBegun: true });
    await lock(run);
    const { message } = await recordStep(run.status, { section: 'work', kind }, () => change(run, input));
    return { phase: 'done', message: `${input.node}: ${message}`, result: run.status.record };
  });
}
