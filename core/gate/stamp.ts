// A stamp says who did something and when, as `<who>@<time>`. It also identifies one hold or one release.
import { isoTime } from '../base/text.js';

/** The `by` of a run that was started without one. It never counts as the owner of a hold. */
export const UNKNOWN_USER = 'temporal';

/** Makes a stamp with nine fractional digits. `random`, in [0, 1), fills the six below the clock's millisecond. */
export function makeStamp(by: string, nowMs: number, random: number): string {
  const fraction = String(Math.floor(random * 1e6)).padStart(6, '0');
  return `${by}@${isoTime(nowMs).slice(0, -1)}${fraction}Z`;
}

/** Splits at the last `@`, since `by` may be an e-mail address. */
export function splitStamp(stamp: string): { by: string; at: string } {
  const at = stamp.lastIndexOf('@');
  return at < 0 ? { by: stamp, at: '' } : { by: stamp.slice(0, at), at: stamp.slice(at + 1) };
}

/** Formats a stamp for people: `alice at 2026-01-02 09:14:07 UTC`. */
export function describeStamp(stamp: string): string {
  const { by, at } = splitStamp(stamp);
  const time = at.replace(/^(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(\.\d+)?Z$/, '$1 $2 UTC');
  return `${by || 'someone'}${time ? ` at ${time}` : ''}`;
}

/** The `by` of a trigger's runs. */
export const triggerUser = (name: string): string => `trigger:${name}`;
