// Maintenance windows. They go by the wall clock of their zone, so a change of daylight-saving time moves nothing.
import * as z from 'zod';
import { text } from '../base/input/fields.js';
import { withShortForm } from '../base/input/short-forms.js';

const DAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;
const DAY = 24 * 60;
const WEEK = 7 * DAY;
const MINUTE_MS = 60_000;
/** The most minutes by which daylight-saving time moves any zone's clock. */
const MAX_SHIFT = 120;

const clockIn = (timeZone: string): Intl.DateTimeFormat =>
  new Intl.DateTimeFormat('en-US', {
    timeZone,
    weekday: 'short',
    hour: '2-digit',
    minute: '2-digit',
    hourCycle: 'h23',
  });

function isZone(name: string): boolean {
  try {
    clockIn(name);
    // An abbreviation or an offset would not follow daylight-saving time.
    return /^(utc$|[a-z]+\/)/i.test(name);
  } catch {
    return false;
  }
}

const TIME = 'must be a time of day, such as "22:00"';
const time = z.string({ error: TIME }).regex(/^(([01]?\d|2[0-3]):[0-5]\d|24:00)$/, TIME);

const FULL_DAY = /^(mon|tue|wed|thu|fri|sat|sun)(|sday|nesday|rsday|urday|day)$/i;
const day = withShortForm(
  'keyword',
  (name) => (typeof name === 'string' ? (FULL_DAY.exec(name.trim())?.[1]?.toLowerCase() ?? name) : name),
  z.enum(DAYS),
);

const minutesOf = (clock: string): number => clock.split(':').reduce((sum, part) => sum * 60 + Number(part), 0);

export const windowSchema = z
  .strictObject({
    days: z.array(day).min(1, 'must have a day').max(7).optional().describe('On which it opens. Default: every day.'),
    start: time.describe('When it opens, such as `22:00`.'),
    end: time.describe('When it closes. Before `start`, it is on the next day. `24:00` is the end of the day.'),
    timeZone: text(100)
      .refine(isZone, 'must be UTC or a time zone such as Europe/Berlin')
      .describe('`UTC`, or a name such as `Europe/Berlin`.'),
  })
  .refine(({ start, end }) => start !== '24:00' && minutesOf(start) !== minutesOf(end), {
    error: 'must end at another time than it starts; a whole day is 00:00 to 24:00',
    when: ({ issues }) => issues.length === 0,
  });

export type Window = z.output<typeof windowSchema>;

/** Makes a function that gives the minutes of wall-clock time until the window opens: 0 while it is open. */
function countdown({ days = [...DAYS], start, end, timeZone }: Window): (at: number) => number {
  const clock = clockIn(timeZone);
  const length = (minutesOf(end) - minutesOf(start) + DAY) % DAY || DAY;
  return (at) => {
    const part = Object.fromEntries(clock.formatToParts(at).map(({ type, value }) => [type, value]));
    const today = DAYS.findIndex((name) => name === part.weekday?.toLowerCase());
    const now = today * DAY + Number(part.hour) * 60 + Number(part.minute);
    const since = days.map((name) => (now - DAYS.indexOf(name) * DAY - minutesOf(start) + WEEK) % WEEK);
    return since.some((minutes) => minutes < length) ? 0 : WEEK - Math.max(...since);
  };
}

/**
 * When a window next opens: `now` while one is open, or where there are none. A window within the hour that spring
 * skips stays shut that day.
 */
export function nextOpening(windows: Window[], now: number): number {
  const countdowns = windows.map(countdown);
  for (let at = now; ;) {
    const left = countdowns.length > 0 ? Math.min(...countdowns.map((each) => each(at))) : 0;
    if (left === 0) return at;
    // Stop short of the opening and go on minute by minute, in case the clocks change before it.
    at += Math.max(left - MAX_SHIFT, 1) * MINUTE_MS - (at % MINUTE_MS);
  }
}
