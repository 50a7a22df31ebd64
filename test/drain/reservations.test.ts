import { EvictionReservations, RESERVATION_MS } from '../../core/drain/reservations.js';

const budget = (disruptionsAllowed, resourceVersion = '1', uid = 'web') => ({
  metadata: { uid, resourceVersion },
  status: { disruptionsAllowed },
});

test.each([0, 1, 3])('a budget that allows %d gives as many turns', (allowed) => {
  const openings = new EvictionReservations();
  const turns = Array.from({ length: 5 }, () => openings.take(budget(allowed), 0));
  expect(turns.filter(Boolean)).toHaveLength(allowed);
});

test.each([
  ['the same version, just in time', budget(1), RESERVATION_MS - 1, false],
  ['the same version, once the turn is over', budget(1), RESERVATION_MS, true],
  ['a later version', budget(1, '2'), 0, true],
  ['another budget', budget(1, '1', 'db'), 0, true],
])('after one turn: %s', (_, next, now, given) => {
  const openings = new EvictionReservations();
  openings.take(budget(1), 0);
  expect(openings.take(next, now) !== undefined).toBe(given);
});

test("a turn that is given back is the next drain's, and a second giving back frees no other", () => {
  const openings = new EvictionReservations();
  const giveBack = openings.take(budget(1), 0);
  giveBack();
  expect(openings.take(budget(1), 1)).toBeDefined();
  giveBack();
  expect(openings.take(budget(1), 2)).toBeUndefined();
});
