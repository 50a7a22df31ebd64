// Drains that share a budget all see it open at once. Were each to send its eviction, all but one would be refused.
import { allowedBy, budgetVersion, type DisruptionBudget } from './disruption-budgets.js';

/** An eviction changes its budget long before this. It ends a turn whose request hangs. */
export const RESERVATION_MS = 1000;

export class EvictionReservations {
  private turns: { version: string; until: number }[] = [];

  /** Undefined where other drains have all that this version of the budget allows. The function gives the turn back. */
  take(budget: DisruptionBudget, now: number): (() => void) | undefined {
    const turn = { version: budgetVersion(budget), until: now + RESERVATION_MS };
    this.turns = this.turns.filter(({ until }) => until > now);
    if (this.turns.filter(({ version }) => version === turn.version).length >= allowedBy(budget)) return undefined;
    this.turns.push(turn);
    return () => void (turn.until = 0);
  }
}
