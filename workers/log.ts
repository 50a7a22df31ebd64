import type { LogEntry } from '@temporalio/worker';
import { messageOf } from '../core/errors.js';
import { oneLine, terminalText } from '../core/text/escape.js';

/** One line on stderr for each entry. */
export function logLine({ level, message, meta = {} }: LogEntry): void {
  const { workflowId, activityType, error } = meta as Record<string, unknown>;
  const where = [workflowId, activityType].filter((part) => typeof part === 'string').join(' ');
  const text = [where, message, error === undefined ? '' : messageOf(error)].filter(Boolean).join(': ');
  process.stderr.write(`${new Date().toISOString()} ${level} ${terminalText(oneLine(text))}\n`);
}
