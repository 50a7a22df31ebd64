import type { KubeNode } from '../../core/base/kubernetes/objects.js';
import { type BudgetState, decideResponses, type SlotResponse } from '../../core/budget/state.js';
import { outageOf } from '../../core/budget/usage.js';
import { prefixOf } from '../../core/gate/settings.js';
import { NODES } from '../clients/kubernetes/resources.js';
import { ALL_NODES } from '../clients/kubernetes/shared-informers.js';
import { Watches } from '../clients/kubernetes/watches.js';
import { chainHasClosed } from '../clients/temporal/workflows.js';
import type { ActivityContext } from '../runtime/context.js';

export interface BudgetDecisions {
  answers: SlotResponse[];
  /** Askers that ended without giving their slots back. */
  closed: string[];
}

/** How often the settings are read again, and those with a slot are looked for. */
const SWEEP_MS = 3000;
/** Those who only wait may be many, and cost nobody a slot. */
const FULL_SWEEP_EVERY = 10;
const CATCH_UP_MS = 250;

/**
 * Whether the copy of the nodes is recent enough to rule on. A run that fails gives its slot back and leaves its
 * node held, so a copy from before that hold would give the slot away twice.
 */
async function isCurrent({ api }: Watches, copy: KubeNode[], ledger: BudgetState, prefix: string): Promise<boolean> {
  const known = new Map(copy.map((node) => [node.metadata.uid, node]));
  const doubtful = [...ledger.returned, ...ledger.queue.filter(({ uid }) => !known.has(uid))];
  const agree = await Promise.all(
    doubtful.map(async ({ node: name, uid }) => {
      const node = await api.get(NODES, { name });
      const seen = known.get(uid);
      if (node?.metadata.uid !== uid) return true;
      return seen !== undefined && (!outageOf(node, prefix) || outageOf(seen, prefix) !== undefined);
    }),
  );
  return agree.every(Boolean);
}

/** Watches the cluster until there is something to tell an asker. It changes nothing, so a late repeat is harmless. */
export function ruleOnSlots(context: ActivityContext, { ledger }: { ledger: BudgetState }): Promise<BudgetDecisions> {
  const closedAmong = async (all: boolean): Promise<string[]> => {
    const asking = new Set(ledger.queue.filter(({ granted }) => all || granted).map(({ asker }) => asker));
    const closed: string[] = [];
    for (const { asker, workflowId } of ledger.askers) {
      if (asking.has(asker) && (await chainHasClosed(context.runs, workflowId, asker))) closed.push(asker);
    }
    return closed;
  };

  return Watches.during(context.api, async (watches) => {
    let settings = await context.settings();
    const nodes = await watches.sharedInformer(ALL_NODES);
    while (!(await isCurrent(watches, nodes.items, ledger, prefixOf(settings)))) {
      await watches.changed(Date.now() + CATCH_UP_MS);
    }
    for (let sweeps = 1, sweepAt = Date.now() + SWEEP_MS; ;) {
      const rules = { prefix: prefixOf(settings), budget: settings.budget };
      const { answers, wakeAt } = decideResponses(ledger, nodes.items, rules, Date.now());
      if (answers.length > 0) return { answers, closed: [] };
      await watches.changed(Math.min(wakeAt, sweepAt));
      if (Date.now() < sweepAt) continue;
      const closed = await closedAmong(sweeps++ % FULL_SWEEP_EVERY === 0);
      if (closed.length > 0) return { answers: [], closed };
      settings = await context.settings();
      sweepAt = Date.now() + SWEEP_MS;
    }
  });
}
