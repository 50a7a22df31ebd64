import { type Borrower, borrowersOf, lendTo, type Level, LOAN } from '../../../core/checks/loan.js';
import { type Claim, currentNode } from '../../../core/gate/lock.js';
import { matchesSelector } from '../../../core/kubernetes/selector.js';
import { runLabels } from '../../../core/run/leftovers.js';
import type { ActivityContext } from '../../context.js';
import type { Runs } from '../../temporal/runs.js';
import type { Api } from '../api.js';
import { tolerating } from '../errors.js';
import type { Leftovers } from '../leftovers.js';
import { againOnConflict } from '../node.js';
import { NAMESPACES, NODES } from '../resources.js';
import { ensureProbeNamespace } from './admission.js';

async function stillOpen(borrowers: Borrower[], runs?: Runs): Promise<Borrower[]> {
  const closed = await Promise.all(borrowers.map(async ({ run }) => runs?.hasClosed(run)));
  return borrowers.filter((_, index) => !closed[index]);
}

/** The patch that borrows the namespace. Null where the run has it already, or there is no such namespace. */
export async function planLoan(
  { api, runs }: ActivityContext,
  input: Claim & { namespace: string; level: Level },
): Promise<object | null> {
  const { namespace: name, level, run } = input;
  currentNode(await api.get(NODES, { name: input.node }), input);
  await ensureProbeNamespace(api, name);
  const namespace = await api.get(NAMESPACES, { name });
  if (!namespace || borrowersOf(namespace).some((other) => other.run.runId === run.runId)) return null;
  const others = await stillOpen(borrowersOf(namespace), runs);
  return lendTo(namespace, [...others, { run, level, labels: runLabels(input) }], true);
}

/**
 * False where the namespace has changed since the plan. The patch comes from an earlier activity, so that a repeat
 * of this one, however late, finds its version gone and writes nothing.
 */
export async function takeLoan({ api }: { api: Api }, input: { namespace: string; patch: object }): Promise<boolean> {
  return (await tolerating([404, 409], api.patch(NAMESPACES, { name: input.namespace }, input.patch))) !== undefined;
}

export const loansToEnd: Leftovers = async (api, labelSelector, runs) => {
  const leaves = ({ labels }: Borrower): boolean => matchesSelector(labelSelector, labels);
  const { items } = await api.list(NAMESPACES, { labelSelector: LOAN });
  return items.flatMap((found) => {
    const { name } = found.metadata;
    // Fixed now, so that a late repeat cannot take a later run for an earlier one.
    const leaving = borrowersOf(found).flatMap((each) => (leaves(each) ? each.run.runId : []));
    const end = async (): Promise<void> => {
      const namespace = await api.get(NAMESPACES, { name });
      if (!namespace) return;
      const borrowers = borrowersOf(namespace);
      const staying = borrowers.filter(({ run }) => !leaving.includes(run.runId));
      if (staying.length === borrowers.length) return;
      await api.patch(NAMESPACES, { name }, lendTo(namespace, await stillOpen(staying, runs), false));
    };
    return leaving.length > 0 ? [() => againOnConflict(end)] : [];
  });
};
