// What every kind of step provides.
import { type Failure, HauloutError } from '../../core/base/errors.js';
import type { Step } from '../../core/steps/index.js';
import type { PlannedStep } from '../../core/steps/plan.js';
import type { StepResult } from '../../core/steps/result.js';
import type { Run } from '../run/run.js';

/** Runs one step of this kind, with its options. It throws if the step fails. */
export type StepRunner<Kind extends keyof Step> = (
  run: Run,
  options: NonNullable<Step[Kind]>,
  planned: PlannedStep,
) => Promise<StepResult>;

/** A step's failure, with the details that the record keeps. */
export class StepFailure extends HauloutError {
  constructor(
    { type, message }: Failure,
    readonly details: StepResult['details'],
  ) {
    super(type, message);
  }
}
