// A notice on its way: the input of the workflow `sendNotice`.
import * as z from 'zod';
import { clip, oneLine } from '../base/escape.js';
import { positiveDuration, shortName } from '../base/input/fields.js';
import { type Notice, noticeSchema } from './notice.js';
import { MAX_RECEIVERS, NOTIFY_DEFAULTS, type NotifySettings, receiversOf } from './settings.js';

export const SEND_NOTICE = 'sendNotice';

const MOST = { title: 300, lines: 40, line: 1000 };

/** Receivers go by name alone, so that whoever starts this workflow cannot point a worker's secrets elsewhere. */
export const dispatchSchema = z.strictObject({
  notice: noticeSchema,
  receivers: z.array(shortName).min(1).max(MAX_RECEIVERS),
  retryFor: positiveDuration.default(NOTIFY_DEFAULTS.retryFor),
});

export type Dispatch = z.output<typeof dispatchSchema>;

function shortened({ title, details = [], ...rest }: Notice): Notice {
  const more = details.length > MOST.lines ? [`and ${details.length - MOST.lines} more lines`] : [];
  const lines = details.slice(0, MOST.lines).map((line) => clip(line, MOST.line));
  return { ...rest, title: clip(oneLine(title), MOST.title), details: [...lines, ...more] };
}

/** Undefined where nobody wants it. */
export function dispatchOf(notify: NotifySettings | undefined, notice: Notice): Dispatch | undefined {
  const receivers = receiversOf(notify, notice.event);
  if (receivers.length === 0) return undefined;
  return { notice: shortened(notice), receivers, retryFor: notify?.retryFor ?? NOTIFY_DEFAULTS.retryFor };
}
