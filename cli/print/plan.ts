import type { DrainPlan } from '../../core/drain/plan.js';
import { blockersText, type Hints } from './hints.js';
import { table, titled } from './table.js';

/** Formats the dry run of a drain or a maintenance. */
export function planText(node: string, plan: DrainPlan & { notes?: string[] }, hints: Hints): string {
  const waves = [...new Set(plan.evict.map(({ wave }) => wave))];
  const pods = (list: { pod: string; reason: string }[]): string[] =>
    table(
      list.map(({ pod, reason }) => [pod, reason]),
      '  ',
    );
  const decisions = plan.blockers.filter(({ needsDecision }) => needsDecision).length;
  return [
    ...waves.flatMap((wave) => titled(`Evict, wave ${wave}`, pods(plan.evict.filter((pod) => pod.wave === wave)))),
    ...titled('Leave on the node', pods(plan.skip)),
    ...titled(
      'Waived by rules',
      table(
        plan.waivers.map(({ pod, blocker, by }) => [pod, blocker, by]),
        '  ',
      ),
    ),
    ...titled(
      'Blockers',
      blockersText({ node, blockers: plan.blockers }, hints, Infinity).map((line) => `  ${line}`),
    ),
    ...(plan.notes ?? []),
    ...(plan.notModelled.length > 0 ? [`The check for room does not model: ${plan.notModelled.join('; ')}.`] : []),
    `${decisions > 0 ? `Blockers that need a decision: ${decisions}` : `${node} can be drained`}. Nothing was changed.`,
  ].join('\n');
}
