import type { Snapshot } from '../../../core/containerd/snapshot.js';
import { type HostResult, refusal, resultOf } from '../../../core/host/result.js';
import type { Plan } from '../containerd/plan.js';
import type { Machine } from '../machine/machine.js';
import { missingPrograms, transact } from './transaction.js';

export interface Manner {
  preflight: boolean;
  needsRestart: boolean;
  mayRestart: boolean;
}

/** Refuses a plan, shows it or runs it. */
export async function carryOut(machine: Machine, snapshot: Snapshot, plan: Plan, manner: Manner): Promise<HostResult> {
  const { changes, after, warnings, differences } = plan;
  const restart = manner.needsRestart && manner.mayRestart;
  const acts = restart || changes.length > 0;
  const refusals = [...plan.refusals, ...(acts ? missingPrograms(machine, restart) : [])];
  if (refusals.length > 0) return refusal(refusals);

  const failed = acts && !manner.preflight ? await transact(machine, { snapshot, changes, after, restart }) : undefined;
  if (failed) return { ...failed, warnings };
  const files = changes.map(({ path }) => path);
  const restartOwed = manner.needsRestart && !restart;
  return resultOf({ changed: files.length > 0, restarted: restart, restartOwed, files, differences, warnings });
}
