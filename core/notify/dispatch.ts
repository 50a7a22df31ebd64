// The input of the workflow `sendNotice`: one notice, and who gets it.
import * as z from 'zod';
import { clip, oneLine } from '../base/escape.js';
import { positiveDuration, shortName } from '../base/input/fields.js';
import { type Notice, noticeSchema } from './notice.js';
import { MAX_RECEIVERS, NOTIFY_DEFAULTS, type NotifySettings, receiversOf } from './settings.js';

export const SEND_NOTICE = 'sendNotice';

const LIMITS = { title: 300, lines: 40, line: 1000 };

/**
 * It names receivers and gives no URLs, so that whoever starts the workflow cannot send a worker's secrets elsewhere.
 */
export const dispatchSchema = z.strictObject({
  notice: noticeSchema,
  receivers: z.array(shortName).min(1).max(MAX_RECEIVERS),
  retryFor: positiveDuration.default(NOTIFY_DEFAULTS.retryFor),
});

export type Dispatch = z.output<typeof dispatchSchema>;

function shortened({ title, details = [], ...rest }: Notice): Notice {
  const more = details.length > LIMITS.lines ? [`and ${details.length - LIMITS.lines} more lines`] : [];
  const lines = details.slice(0, LIMITS.lines).map((line) => clip(line, LIMITS.line));
  return { ...rest, title: clip(oneLine(title), LIMITS.title), details: [...lines, ...more] };
}

/** Addresses a notice to the receivers that want it, and shortens it. Undefined where none does. */
export function dispatchOf(notify: NotifySettings | undefined, notice: Notice): Dispatch | undefined {
  const receivers = receiversOf(notify, notice.event);
  if (receivers.length === 0) return undefined;
  return { notice: shortened(notice), receivers, retryFor: notify?.retryFor ?? NOTIFY_DEFAULTS.retryFor };
}
