// What `maintainNode` works out and checks before it disturbs a node.
import { validate } from '../../core/base/input/validate.js';
import { type Origin, originSchema } from '../../core/budget/origin.js';
import { stepsDone } from '../../core/contract/checkpoint.js';
import { maintainInput } from '../../core/contract/inputs.js';
import type { Phase } from '../../core/contract/record.js';
import { unattendedDrain } from '../../core/drain/options.js';
import { resolvePlan } from '../../core/profile/plan.js';
import { probeEnvironmentOf } from '../../core/profile/preflight.js';
import { inSection, type PlannedStep, planSteps } from '../../core/steps/plan.js';
import { assumedDone } from '../../core/steps/unknown-outcome.js';
import { beginAfterQueue } from '../budget/queue.js';
import type { BurnInPlan } from '../checks/burn-in.js';
import { preflightBurnIn } from '../checks/preflight.js';
import type { Drain } from '../drain/drain.js';
import type { HoldRequest } from '../gate/lock.js';
import type { Run } from '../run/run.js';
import { inParallel } from '../runtime/concurrency.js';
import { readInput } from '../runtime/workflow.js';
import { preflightSteps } from '../steps/preflight.js';
import { runFinallySteps } from '../steps/sections.js';

export interface MaintenancePlan extends BurnInPlan {
  hold: HoldRequest;
  /** The steps of `before`, `work` and `finally`, with their commands resolved. */
  steps: PlannedStep[];
  /** How many of the work steps an earlier attempt has done. */
  workStepsDone: number;
}

const queuesFirst = (origin: unknown): boolean => (origin as Origin | undefined)?.slot === 'before-hold';

export const firstPhaseOf = (origin: unknown): Phase => (queuesFirst(origin) ? 'queued' : 'holding');

/** Validates the input, begins the run, and puts the input together with the profile and the settings. */
export async function planMaintenance(run: Run, rawInput: unknown, rawOrigin: unknown): Promise<MaintenancePlan> {
  const input = readInput(maintainInput, rawInput);
  const origin = validate(originSchema.optional(), rawOrigin, 'The origin');
  const { settings, profile, earlier } = await (queuesFirst(origin)
    ? beginAfterQueue(run, input, origin)
    : run.begin(input, origin));

  const unattended = origin ? true : earlier?.unattended;
  run.checkpoint.set({ unattended });
  const plan = resolvePlan(unattended ? unattendedDrain(settings.drain) : settings.drain, profile, input);
  const steps = planSteps(settings, plan, input);
  run.checkpoint.set({ unknown: [], assumedDone: assumedDone(earlier, input.assume) });
  run.atEnd({ runFinallySteps: () => runFinallySteps(run, steps) });

  const workStepsDone = stepsDone(plan.work, earlier?.workDone);
  if (earlier?.released) run.resumeAt('settling');
  else if (earlier?.drained && workStepsDone === plan.work.length) run.resumeAt('uncordoning');

  const probes = probeEnvironmentOf(settings, plan);
  const hold = { stamp: run.newStampAtStart(), reason: input.reason };
  const takeOver = !origin && (input.takeOver ?? false);
  return { ...plan, probes, steps, workStepsDone, hold: { hold, takeOver, mustBeHeld: false } };
}

/** The phase `checking`: finds all that would stop the steps, the drain or the burn-in, before the cordon. */
export async function checkBlockers(run: Run, drain: Drain, plan: MaintenancePlan): Promise<void> {
  if (run.skips('checking')) return;
  run.status.enterPhase('checking');
  const done = inSection(plan.steps, 'work').slice(0, plan.workStepsDone);
  const remaining = plan.steps.filter((step) => !done.includes(step));
  await preflightSteps(run, remaining);
  await inParallel([() => drain.check(plan.drain), () => preflightBurnIn(run, plan)]);
}
