import { memberOf } from '../../core/input/fields.js';
import type { StepRecord, StepResult } from '../../core/run/record.js';
import type { Step } from '../../core/steps/index.js';
import { now } from '../run/board.js';
import { failureOf } from '../run/failure.js';
import type { Run } from '../run/run.js';
import { manual } from './manual.js';

export interface StepRunner<Kind extends keyof Step> {
  /** Throws where the step fails. */
  run: (run: Run, options: NonNullable<Step[Kind]>) => Promise<StepResult>;
}

const RUNNERS: { [Kind in keyof Step]-?: StepRunner<Kind> } = { manual };

export async function runStep(run: Run, section: StepRecord['section'], step: Step): Promise<void> {
  const [kind, options] = memberOf(step);
  const base = { section, kind, startedAt: now() };
  try {
    const result = await RUNNERS[kind].run(run, options);
    run.record.steps.push({ ...base, ...result, outcome: 'done', endedAt: now() });
  } catch (error) {
    run.record.steps.push({ ...base, message: failureOf(error)?.message ?? '', outcome: 'failed', endedAt: now() });
    throw error;
  }
}
