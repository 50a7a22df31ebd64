import { EvictionReservations, RESERVATION_MS } from '../../core/drain/reservations.js';

const budget = (disruptionsAllowed, resourceVersion = '1', uid = 'web') => ({
  metadata: { uid, resourceVersion },
  status: { disruptionsAllowed },
});

test.each([0, 1, 3])('a budget that allows %d gives as many reservations', (allowed) => {
  const reservations = new EvictionReservations();
  const taken = Array.from({ length: 5 }, () => reservations.take(budget(allowed), 0));
  expect(taken.filter(Boolean)).toHaveLength(allowed);
});

test.each([
  ['the same version, just in time', budget(1), RESERVATION_MS - 1, false],
  ['the same version, once the reservation is over', budget(1), RESERVATION_MS, true],
  ['a later version', budget(1, '2'), 0, true],
  ['another budget', budget(1, '1', 'db'), 0, true],
])('after one reservation: %s', (_, next, now, given) => {
  const reservations = new EvictionReservations();
  reservations.take(budget(1), 0);
  expect(reservations.take(next, now) !== undefined).toBe(given);
});

test("a reservation that is given back is the next drain's, and a second giving back frees no other", () => {
  const reservations = new EvictionReservations();
  const giveBack = reservations.take(budget(1), 0);
  giveBack();
  expect(reservations.take(budget(1), 1)).toBeDefined();
  giveBack();
  expect(reservations.take(budget(1), 2)).toBeUndefined();
});
