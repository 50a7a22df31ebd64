import fc from 'fast-check';
import { nextOpening, windowSchema } from '../../core/rollout/windows.js';

const berlin = (start, end, days) => windowSchema.parse({ start, end, days, timeZone: 'Europe/Berlin' });

// Berlin went to summer time on 2026-03-29 at 01:00 UTC, and back on 2026-10-25 at 01:00 UTC.
test.each([
  ['in winter', berlin('22:00', '06:00'), '2026-03-28T12:00', '2026-03-28T21:00'],
  ['in summer', berlin('22:00', '06:00'), '2026-03-29T12:00', '2026-03-29T20:00'],
  ['across the change', berlin('09:00', '10:00', ['Monday']), '2026-03-24T12:00', '2026-03-30T07:00'],
  ['and back', berlin('09:00', '10:00', ['mon']), '2026-10-20T12:00', '2026-10-26T08:00'],
  ['past midnight, on the day after', berlin('22:00', '06:00', ['sat']), '2026-03-29T03:59', '2026-03-29T03:59'],
  ['to the minute', berlin('22:00', '06:00', ['sat']), '2026-03-29T04:00', '2026-04-04T20:00'],
  ['from a start that is skipped', berlin('02:30', '04:00'), '2026-03-29T00:00', '2026-03-29T01:00'],
  ['a day later, where all of it is skipped', berlin('02:00', '03:00'), '2026-03-29T00:00', '2026-03-30T00:00'],
  ['in an hour that comes twice', berlin('02:00', '03:00'), '2026-10-25T01:30', '2026-10-25T01:30'],
  ['for a whole day', berlin('00:00', '24:00', ['SUN']), '2026-10-25T22:59', '2026-10-25T22:59'],
])('a window opens %s', (_, window, now, opens) => {
  expect(new Date(nextOpening([window], Date.parse(`${now}Z`))).toISOString()).toBe(`${opens}:00.000Z`);
});

test('no opening is jumped over', () => {
  const time = fc.tuple(fc.nat(23), fc.constantFrom('00', '30')).map((parts) => parts.join(':'));
  const zone = fc.constantFrom('Europe/Berlin', 'Australia/Lord_Howe', 'America/Santiago');
  const near = fc.constantFrom('2026-03-28', '2026-04-04', '2026-09-05', '2026-10-03', '2026-10-24').map(Date.parse);
  const property = fc.property(time, time, zone, near, (start, end, timeZone, now) => {
    fc.pre(start !== end);
    const windows = [{ start, end, timeZone, days: ['sun'] }];
    const opens = nextOpening(windows, now);
    for (let at = now; at < Math.min(opens, now + 2 * 86_400_000); at += 3 * 3_600_000)
      expect(nextOpening(windows, at)).toBe(opens);
    if (opens > now) expect(nextOpening(windows, opens - 60_000)).toBe(opens);
  });
  fc.assert(property, { seed: 6, numRuns: 60 });
});

test.each([
  { timeZone: 'CET' },
  { timeZone: 'Europe/Atlantis' },
  { start: 1320 },
  { end: '22:00' },
  { days: ['fryday'] },
])('%j is refused', (change) => {
  expect(windowSchema.safeParse({ start: '22:00', end: '06:00', timeZone: 'UTC', ...change }).success).toBe(false);
});
