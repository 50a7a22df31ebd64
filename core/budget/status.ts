import type { Blocker } from '../base/blockers.js';
import { codeSpan } from '../base/escape.js';
import type { BudgetState } from './state.js';

interface Slot {
  node: string;
  workflowId: string;
}

/** The result of the budget workflow's `status` query. */
export interface BudgetStatus {
  granted: Slot[];
  waiting: Slot[];
  /** What keeps the budget workflow from deciding anything. */
  blockers: Blocker[];
}

const MAX_LISTED = 30;

export function budgetStatusOf({ askers, queue }: BudgetState, blockers: Blocker[]): BudgetStatus {
  const ids = new Map(askers.map(({ asker, workflowId }) => [asker, workflowId]));
  const slots = (granted: boolean): Slot[] =>
    queue
      .filter((slot) => (slot.granted ?? false) === granted)
      .map(({ node, asker }) => ({ node, workflowId: ids.get(asker) ?? '' }));
  return { granted: slots(true), waiting: slots(false), blockers };
}

/** The budget workflow's current details in the Temporal UI. */
export function budgetDetails({ granted, waiting, blockers }: BudgetStatus): string {
  const list = (slots: Slot[]): string =>
    slots
      .slice(0, MAX_LISTED)
      .map(({ node, workflowId }) => `- ${codeSpan(node)}, for ${codeSpan(workflowId)}`)
      .join('\n');
  return [
    ...blockers.map(({ message }) => `**No slot can be granted:** ${codeSpan(message)}`),
    `**Slots granted: ${granted.length}**`,
    list(granted),
    `**Waiting: ${waiting.length}**`,
    list(waiting),
  ].join('\n\n');
}
