import type { Command } from 'commander';
import { HauloutError } from '../core/base/errors.js';
import { Output } from './output.js';

/** A mistake on the command line or in its input file, found before connecting. Exit 2. */
export class UsageError extends HauloutError {}

/** Runs the parsing part of a command, so that what it refuses is a usage error. */
export async function asUsage<T>(parse: () => T | Promise<T>): Promise<T> {
  try {
    return await parse();
  } catch (error) {
    throw error instanceof HauloutError ? new UsageError(error.type, error.message) : error;
  }
}

/** What a command's handler is given. */
export interface Invocation<Flags> {
  args: string[];
  flags: Flags;
  output: Output;
}

/**
 * Gives a command its handler. The handler imports what it needs when it runs, so that `--help` loads nothing.
 * It throws a HauloutError to refuse, or sets `process.exitCode`.
 */
export function onRun<Flags = never>(
  command: Command,
  handler: (invocation: Invocation<Flags>) => Promise<void>,
): void {
  command.option('--json', 'print the result, or the error, as JSON').action(async () => {
    const flags = command.opts<{ json?: boolean }>();
    await handler({ args: command.args, flags: flags as Flags, output: new Output(flags.json === true) });
  });
}
