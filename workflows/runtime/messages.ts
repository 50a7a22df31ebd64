// How workflows take signals and updates.
import type { UpdateDefinition } from '@temporalio/common';
import { setHandler } from '@temporalio/workflow';
import type * as z from 'zod';
import { HauloutError } from '../../core/base/errors.js';
import { validate } from '../../core/base/input/validate.js';
import { asTemporalFailure } from './failure.js';

/** Validates the payload of a signal or an update. The Temporal UI sends an empty one as no argument at all. */
export const readPayload = <T>(schema: z.ZodType<T>, payload: unknown): T =>
  validate(schema, payload ?? {}, 'The payload');

/**
 * Handles an update. `accept` changes nothing: it throws a HauloutError to refuse the payload, or returns the function
 * that applies it. It is the update's validator too, so a refusal leaves no trace in the history.
 */
export function handleUpdate<Result, Args extends unknown[]>(
  update: UpdateDefinition<Result, Args>,
  description: string,
  accept: (payload: unknown) => () => Result | Promise<Result>,
): void {
  const acceptOrRefuse = (...[payload]: Args): ReturnType<typeof accept> => {
    try {
      return accept(payload);
    } catch (error) {
      throw error instanceof HauloutError ? asTemporalFailure(error) : error;
    }
  };
  setHandler(update, (...args: Args) => acceptOrRefuse(...args)(), {
    description,
    validator: (...args: Args) => void acceptOrRefuse(...args),
  });
}
