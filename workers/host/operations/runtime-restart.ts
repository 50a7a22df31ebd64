import type { RequestFor } from '../../../core/host/request.js';
import type { HostResult } from '../../../core/host/result.js';
import { brokenConfig } from '../containerd/needs.js';
import { emptyPlan } from '../containerd/plan.js';
import { readSnapshot } from '../containerd/read.js';
import type { Machine } from '../machine/machine.js';
import { carryOut } from '../transaction/carry-out.js';

export async function restartRuntime(
  machine: Machine,
  { preflight }: RequestFor<'runtime-restart'>,
): Promise<HostResult> {
  const snapshot = await readSnapshot(machine);
  const plan = { ...emptyPlan(brokenConfig(machine, snapshot)), after: snapshot.effective };
  return carryOut(machine, snapshot, plan, { preflight, needsRestart: true, mayRestart: true });
}
