// Checks and changes of containerd on a node that stays in service.
import { HauloutError } from '../core/base/errors.js';
import { validate } from '../core/base/input/validate.js';
import {
  applyRegistryInput,
  applyRuntimeInput,
  checkRuntimeInput,
  restartRuntimeInput,
} from '../core/contract/inputs.js';
import type { RunRecord } from '../core/contract/record.js';
import { hostPolicyOf } from '../core/host/policy.js';
import type { HostResult } from '../core/host/result.js';
import { summaryOf } from '../core/host/summary.js';
import type { Step } from '../core/steps/index.js';
import type { StepResult } from '../core/steps/result.js';
import { briefly } from './run/brief.js';
import { acquire, owning } from './run/own.js';
import { type NodeInput, Run } from './run/run.js';
import { restart } from './steps/containerd.js';
import { askHost } from './steps/host.js';
import { recorded, runStep } from './steps/index.js';

function changing<Input extends NodeInput>(
  read: () => Input,
  change: (run: Run, input: Input) => Promise<StepResult>,
): Promise<RunRecord> {
  const run = new Run('working');
  const main = async (): Promise<{ phase: 'done'; message: string }> => {
    const input = read();
    hostPolicyOf((await run.begin(input)).settings);
    run.board.checkpoint.workBegun = true;
    await acquire(run, { hold: null, takeOver: false, mustBeHeld: false });
    const { message } = await change(run, input);
    return { phase: 'done', message: `${input.node}: ${message}` };
  };
  return owning(run, { main });
}

const onlyStep = (run: Run, step: Step): Promise<StepResult> =>
  runStep(run, { section: 'work', place: 'work[0]', step });

export function applyRuntime(raw?: unknown): Promise<RunRecord> {
  return changing(
    () => validate(applyRuntimeInput, raw ?? {}, 'The input'),
    (run, { runtime }) => onlyStep(run, { runtime }),
  );
}

export function applyRegistry(raw?: unknown): Promise<RunRecord> {
  return changing(
    () => validate(applyRegistryInput, raw ?? {}, 'The input'),
    (run, { registry }) => onlyStep(run, { registry }),
  );
}

export function restartRuntime(raw?: unknown): Promise<RunRecord> {
  return changing(
    () => validate(restartRuntimeInput, raw ?? {}, 'The input'),
    (run) => recorded(run, { section: 'work', kind: 'restart' }, () => restart(run)),
  );
}

/** Takes no lock. Findings are its result, not a failure. */
export function checkRuntime(raw?: unknown): Promise<HostResult & { node: string; message: string }> {
  return briefly(['checking', 'done'], async (run) => {
    const input = validate(checkRuntimeInput, raw ?? {}, 'The input');
    await run.begin(input);
    const request = { operation: 'runtime-check', runtime: input.runtime, preflight: false } as const;
    const result = await askHost(run, 'checks containerd', { request });
    if (result.error) throw new HauloutError(result.error.type, result.error.message);
    return { node: input.node, message: summaryOf(request, result), ...result };
  });
}
