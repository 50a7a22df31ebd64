import { HauloutError } from '../../core/errors.js';
import type { Finding } from '../../core/host/result.js';
import type { StepResult } from '../../core/run/record.js';

/** A step's failure, with what the record keeps of it. */
export class StepFailure extends HauloutError {
  constructor(
    { type, message }: Finding,
    readonly details: StepResult['details'],
  ) {
    super(type, message);
  }
}
