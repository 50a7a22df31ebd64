import { kindAndOptions } from '../../core/base/input/fields.js';
import type { Step } from '../../core/steps/index.js';
import type { PlannedStep } from '../../core/steps/plan.js';
import type { StepRecord, StepResult } from '../../core/steps/result.js';
import { now } from '../run/board.js';
import { failureOf } from '../run/failure.js';
import type { Run } from '../run/run.js';
import { command } from './command.js';
import { registry, runtime } from './containerd.js';
import { StepFailure } from './failure.js';
import { manual } from './manual.js';
import { reboot } from './reboot.js';

export interface StepRunner<Kind extends keyof Step> {
  /** Throws where the step fails. */
  run: (run: Run, options: NonNullable<Step[Kind]>, planned: PlannedStep) => Promise<StepResult>;
}

const RUNNERS: { [Kind in keyof Step]-?: StepRunner<Kind> } = { manual, command, runtime, registry, reboot };

/** Keeps a step in the run's record, however it ends. */
export async function recorded(
  run: Run,
  step: Pick<StepRecord, 'section' | 'kind'>,
  body: () => Promise<StepResult>,
): Promise<StepResult> {
  const base = { ...step, startedAt: now() };
  try {
    const result = await body();
    run.record.steps.push({ ...base, ...result, outcome: 'done', endedAt: now() });
    return result;
  } catch (error) {
    const details = error instanceof StepFailure ? error.details : undefined;
    const message = failureOf(error)?.message ?? '';
    run.record.steps.push({ ...base, message, details, outcome: 'failed', endedAt: now() });
    throw error;
  }
}

export function runStep(run: Run, planned: PlannedStep): Promise<StepResult> {
  const [kind, options] = kindAndOptions(planned.step);
  return recorded(run, { section: planned.section, kind }, () => RUNNERS[kind].run(run, options as never, planned));
}
