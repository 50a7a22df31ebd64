// What a retry does about a command that is not repeatable, and whose outcome an earlier attempt never learned.
import * as z from 'zod';
import { HauloutError } from '../base/errors.js';
import { OUTCOME_UNKNOWN } from '../commands/outcome.js';
import type { PlannedStep } from './plan.js';

export const assumeSchema = z
  .enum(['done', 'not-done'])
  .describe('For a retry: whether a command with an unknown outcome is skipped or runs again. Default: refuse.');

export const ASSUME_HINT = 'Find out whether it took effect, and retry with "assume" set to done or not-done.';

/** The name of a command step in a checkpoint. */
export const commandKey = ({ place, command }: PlannedStep): string => `${place} ${command?.name ?? ''}`;

/** The commands that a retry skips. Throws where an outcome is unknown and no person has said what to `assume`. */
export function assumedDone(
  earlier: { unknown?: string[]; assumedDone?: string[] } | undefined,
  assume?: z.output<typeof assumeSchema>,
): string[] {
  const { unknown = [], assumedDone: assumedEarlier = [] } = earlier ?? {};
  if (unknown.length === 0 || assume) return assume === 'done' ? [...assumedEarlier, ...unknown] : assumedEarlier;
  throw new HauloutError(
    OUTCOME_UNKNOWN,
    `The outcome of ${unknown.join(' and ')} is unknown, and it is not marked repeatable. ${ASSUME_HINT} Nothing was changed.`,
  );
}
