const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const PART = /(\d+(?:\.\d+)?) *(ms|d|h|m|s) */g;

export const MAX_DURATION_MS = 365 * UNIT_MS.d;

/** Parses a duration such as `90s` or `1h30m`. Gives NaN for anything else, such as a number with no unit. */
export function durationMs(text: string): number {
  if (text === '0') return 0;
  if (text === '' || text.length > 40 || text.replace(PART, '') !== '') return NaN;
  const parts = [...text.matchAll(PART)];
  return Math.ceil(parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNIT_MS[unit as 's'], 0));
}

/** Formats a length of time for people: `0.4s`, `12s`, `3m 5s`, `2d 4h`. */
export function formatDuration(ms: number): string {
  if (ms < 10_000) return `${(Math.max(ms, 0) / 1000).toFixed(1)}s`;
  const amounts: [number, string][] = [
    [ms / UNIT_MS.d, 'd'],
    [(ms % UNIT_MS.d) / UNIT_MS.h, 'h'],
    [(ms % UNIT_MS.h) / UNIT_MS.m, 'm'],
    [(ms % UNIT_MS.m) / UNIT_MS.s, 's'],
  ];
  const first = amounts.findIndex(([amount]) => amount >= 1);
  return amounts
    .slice(first, first + 2)
    .filter(([amount]) => amount >= 1)
    .map(([amount, unit]) => `${Math.floor(amount)}${unit}`)
    .join(' ');
}
