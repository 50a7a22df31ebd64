import { type Finding, HauloutError } from '../../core/base/errors.js';
import type { StepResult } from '../../core/steps/result.js';

/** A step's failure, with what the record keeps of it. */
export class StepFailure extends HauloutError {
  constructor(
    { type, message }: Finding,
    readonly details: StepResult['details'],
  ) {
    super(type, message);
  }
}
