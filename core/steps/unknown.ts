// A command that is not repeatable, and whose outcome an earlier attempt never learned.
import * as z from 'zod';
import { UNKNOWN } from '../commands/outcome.js';
import { HauloutError } from '../errors.js';
import type { Checkpoint } from '../run/checkpoint.js';
import type { PlannedStep } from './review.js';

export const assumeSchema = z
  .enum(['done', 'not-done'])
  .describe('For a retry: whether a command with an unknown outcome is skipped or runs again. Default: refuse.');

export const ASK = 'Find out whether it took effect, and retry with "assume" set to done or not-done.';

/** How a checkpoint names it. */
export const commandKey = ({ place, command }: PlannedStep): string => `${place} ${command?.name ?? ''}`;

/** The commands to skip. Only a person can say whether one took effect. */
export function assumedDone(earlier: Checkpoint | undefined, assume?: z.output<typeof assumeSchema>): string[] {
  const { unknown = [], assumedDone: unused = [] } = earlier ?? {};
  if (unknown.length === 0 || assume) return assume === 'done' ? [...unused, ...unknown] : unused;
  throw new HauloutError(
    UNKNOWN,
    `The outcome of ${unknown.join(' and ')} is unknown, and it is not marked repeatable. ${ASK} Nothing was changed.`,
  );
}
