import type { DrainPlan } from '../../core/drain/plan.js';
import { blockersText, type Hints } from './hints.js';
import { indented, joinLines, titled, titledTable } from './table.js';

/** Formats the dry run of a drain or a maintenance. */
export function planText(node: string, plan: DrainPlan & { notes?: string[] }, hints: Hints): string {
  const waves = [...new Set(plan.evict.map(({ wave }) => wave))];
  const podRows = (list: { pod: string; reason: string }[]): string[][] => list.map(({ pod, reason }) => [pod, reason]);
  const waiverRows = plan.waivers.map(({ pod, blocker, by }) => [pod, blocker, by]);
  const blockers = blockersText({ node, blockers: plan.blockers }, hints, Infinity);
  const decisions = plan.blockers.filter(({ needsDecision }) => needsDecision).length;
  return joinLines(
    waves.flatMap((wave) => titledTable(`Evict, wave ${wave}`, podRows(plan.evict.filter((pod) => pod.wave === wave)))),
    titledTable('Leave on the node', podRows(plan.skip)),
    titledTable('Waived by rules', waiverRows),
    titled('Blockers', indented(blockers)),
    plan.notes,
    plan.notModelled.length > 0 && `The check for room does not model: ${plan.notModelled.join('; ')}.`,
    `${decisions > 0 ? `Blockers that need a decision: ${decisions}` : `${node} can be drained`}. Nothing was changed.`,
  );
}
