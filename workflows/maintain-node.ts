import { fingerprint } from '../core/base/fingerprint.js';
import { validate } from '../core/base/input/validate.js';
import { type Origin, originSchema } from '../core/budget/origin.js';
import { stepsDone } from '../core/contract/checkpoint.js';
import { maintainInput } from '../core/contract/inputs.js';
import type { RunRecord } from '../core/contract/record.js';
import { unattendedDrain } from '../core/drain/options.js';
import { resolvePlan } from '../core/profile/plan.js';
import { probeEnvironmentOf } from '../core/profile/preflight.js';
import { inSection, type PlannedStep, planSteps } from '../core/steps/plan.js';
import { assumedDone } from '../core/steps/unknown-outcome.js';
import { Slot } from './budget/slot.js';
import { preflight } from './checks/preflight.js';
import { Drain } from './drain.js';
import { proveAndRelease, retryTerms } from './prove.js';
import { acquire, owning } from './run/own.js';
import { Run } from './run/run.js';
import { together } from './run/scopes.js';
import { runStep } from './steps/index.js';
import { trySteps } from './steps/preflight.js';

async function prepare(run: Run, steps: PlannedStep[]): Promise<void> {
  run.board.checkpoint.finallyOwed = true;
  for (const step of steps) await runStep(run, step);
}

async function work(run: Run, steps: PlannedStep[], done: number): Promise<void> {
  const { checkpoint } = run.board;
  checkpoint.workDone = steps.slice(0, done).map(({ step }) => fingerprint(step));
  for (const planned of steps.slice(done)) {
    checkpoint.workBegun = true;
    await runStep(run, planned);
    checkpoint.workDone.push(fingerprint(planned.step));
  }
}

/** Every step is tried, since each undoes something. The first failure is thrown at the end. */
async function finish(run: Run, steps: PlannedStep[]): Promise<void> {
  if (!run.board.checkpoint.finallyOwed) return;
  // What `before` did must be undone even where the hold is no longer the run's.
  const { hold } = run.claim;
  run.relyOn(null);
  const errors: unknown[] = [];
  for (const step of steps) await runStep(run, step).catch((error: unknown) => errors.push(error));
  run.relyOn(hold);
  if (errors.length > 0) throw errors[0];
  run.board.checkpoint.finallyOwed = false;
}

/** The whole lifecycle of one node. */
export function maintainNode(raw?: unknown, rawOrigin?: unknown): Promise<RunRecord> {
  const run = new Run((rawOrigin as Origin | undefined)?.slot === 'before-hold' ? 'queued' : 'holding');
  const slot = new Slot(run);
  const drain = new Drain(run);
  let steps: PlannedStep[] = [];

  const main = async (): ReturnType<typeof proveAndRelease> => {
    const input = validate(maintainInput, raw ?? {}, 'The input');
    const origin = (run.origin = validate(originSchema.optional(), rawOrigin, 'The origin'));
    const { settings, profile, earlier } = await (origin?.slot === 'before-hold'
      ? slot.beginInTurn(input)
      : run.begin(input));
    const unattended = (run.board.checkpoint.unattended = origin ? true : earlier?.unattended);
    const plan = resolvePlan(unattended ? unattendedDrain(settings.drain) : settings.drain, profile, input);
    steps = planSteps(settings, plan, input);
    Object.assign(run.board.checkpoint, { unknown: [], assumedDone: assumedDone(earlier, input.assume) });
    const site = probeEnvironmentOf(settings, plan);
    const hold = { stamp: run.firstStamp(), reason: input.reason };
    const takeOver = !origin && (input.takeOver ?? false);
    await acquire(run, retryTerms(run) ?? { hold, takeOver, mustBeHeld: false });

    const done = stepsDone(plan.work, earlier?.workDone);
    if (!earlier?.released && (!earlier?.drained || done < plan.work.length)) {
      await run.phase('checking', async () => {
        const finished = inSection(steps, 'work').slice(0, done);
        await trySteps(
          run,
          steps.filter((step) => !finished.includes(step)),
        );
        await together([() => drain.check(plan.drain), () => preflight(run, plan, site)]);
      });
      const waited = await (origin
        ? origin.slot === 'before-drain' && slot.take({ held: true })
        : slot.takeForPerson(true));
      await run.phase('preparing', () => prepare(run, inSection(steps, 'before')));
      await run.phase('draining', async () => {
        // The queue or the steps may have taken hours, so look again.
        if (waited || plan.before.length > 0) await drain.check(plan.drain);
        await drain.empty();
        if (done < plan.work.length) await slot.awaitPeers();
      });
      await run.phase('working', () => work(run, inSection(steps, 'work'), done));
    }
    const end = await proveAndRelease(run, plan, site);
    if (origin) await drain.recovered();
    return end;
  };
  const last = (): Promise<void> => finish(run, inSection(steps, 'finally')).finally(() => slot.giveBack());
  return owning(run, { main, finally: last });
}
