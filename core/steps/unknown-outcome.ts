// A command that is not repeatable, and whose outcome an earlier attempt never learned.
import * as z from 'zod';
import { HauloutError } from '../base/errors.js';
import { OUTCOME_UNKNOWN } from '../commands/outcome.js';
import type { PlannedStep } from './plan.js';

export const assumeSchema = z
  .enum(['done', 'not-done'])
  .describe('For a retry: whether a command with an unknown outcome is skipped or runs again. Default: refuse.');

export const ASSUME_HINT = 'Find out whether it took effect, and retry with "assume" set to done or not-done.';

/** How a checkpoint names it. */
export const commandKey = ({ place, command }: PlannedStep): string => `${place} ${command?.name ?? ''}`;

/** The commands to skip. Only a person can say whether one took effect. */
export function assumedDone(
  earlier: { unknown?: string[]; assumedDone?: string[] } | undefined,
  assume?: z.output<typeof assumeSchema>,
): string[] {
  const { unknown = [], assumedDone: unused = [] } = earlier ?? {};
  if (unknown.length === 0 || assume) return assume === 'done' ? [...unused, ...unknown] : unused;
  throw new HauloutError(
    OUTCOME_UNKNOWN,
    `The outcome of ${unknown.join(' and ')} is unknown, and it is not marked repeatable. ${ASSUME_HINT} Nothing was changed.`,
  );
}
