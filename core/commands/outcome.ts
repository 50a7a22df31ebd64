import type { Finding } from '../base/errors.js';

export const KEPT_CHARACTERS = 16 * 1024;
export const OUTCOME_UNKNOWN = 'OutcomeUnknown';

/** How a command ended, wherever it ran. */
export interface CommandOutcome {
  error?: Finding;
  exitCode?: number | null;
  /** Of an HTTP call. */
  status?: number;
  output?: string;
}

export const failed = (type: string, message: string): CommandOutcome => ({ error: { type, message } });
