// Drains that share a disruption budget all see it open at once. If each sent its eviction, all but one would be
// refused. So the drains of one worker first reserve what the budget allows.
import { allowedBy, budgetVersion, type DisruptionBudget } from './disruption-budgets.js';

/** A reservation expires after this long, in case its request hangs. An eviction changes its budget far sooner. */
export const RESERVATION_MS = 1000;

export class EvictionReservations {
  private reservations: { version: string; until: number }[] = [];

  /** Reserves one eviction, and returns a function that cancels the reservation. Undefined if none is left. */
  take(budget: DisruptionBudget, now: number): (() => void) | undefined {
    const version = budgetVersion(budget);
    this.reservations = this.reservations.filter(({ until }) => until > now);
    if (this.reservations.filter((other) => other.version === version).length >= allowedBy(budget)) return undefined;
    const reservation = { version, until: now + RESERVATION_MS };
    this.reservations.push(reservation);
    return () => {
      reservation.until = 0;
    };
  }
}
