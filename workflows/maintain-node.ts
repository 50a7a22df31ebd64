import { siteOf } from '../core/checks/site.js';
import { validate } from '../core/input/validate.js';
import { fingerprint, stepsDone } from '../core/run/checkpoint.js';
import { maintainInput } from '../core/run/inputs.js';
import type { RunRecord } from '../core/run/record.js';
import { type Plan, resolvePlan } from '../core/run/sections.js';
import { preflight } from './checks/preflight.js';
import { Drain } from './drain.js';
import { proveAndRelease, retryTerms } from './prove.js';
import { acquire, owning } from './run/own.js';
import { Run } from './run/run.js';
import { together } from './run/scopes.js';
import { runStep } from './steps/index.js';

async function prepare(run: Run, plan: Plan): Promise<void> {
  run.board.checkpoint.finallyOwed = true;
  for (const step of plan.before) await runStep(run, 'before', step);
}

async function work(run: Run, plan: Plan, done: number): Promise<void> {
  const { checkpoint } = run.board;
  checkpoint.workDone = plan.work.slice(0, done).map(fingerprint);
  for (const step of plan.work.slice(done)) {
    checkpoint.workBegun = true;
    await runStep(run, 'work', step);
    checkpoint.workDone.push(fingerprint(step));
  }
}

/** Every step is tried, since each undoes something. The first failure is thrown at the end. */
async function finish(run: Run, plan: Plan | undefined): Promise<void> {
  if (!plan || !run.board.checkpoint.finallyOwed) return;
  // What `before` did must be undone even where the hold is no longer the run's.
  const { hold } = run.claim;
  run.relyOn(null);
  const errors: unknown[] = [];
  for (const step of plan.finally) await runStep(run, 'finally', step).catch((error: unknown) => errors.push(error));
  run.relyOn(hold);
  if (errors.length > 0) throw errors[0];
  run.board.checkpoint.finallyOwed = false;
}

/** The whole lifecycle of one node. */
export function maintainNode(raw?: unknown): Promise<RunRecord> {
  const run = new Run('holding');
  const drain = new Drain(run);
  let resolved: Plan | undefined;

  const main = async (): ReturnType<typeof proveAndRelease> => {
    const input = validate(maintainInput, raw ?? {}, 'The input');
    const { settings, profile, earlier } = await run.begin(input);
    const plan = (resolved = resolvePlan(settings.drain, profile, input));
    const site = siteOf(settings, plan);
    const hold = { stamp: run.stamp(), reason: input.reason };
    await acquire(run, retryTerms(run) ?? { hold, takeOver: input.takeOver ?? false, mustBeHeld: false });

    const done = stepsDone(plan.work, earlier?.workDone);
    if (!earlier?.released && (!earlier?.drained || done < plan.work.length)) {
      await run.phase('checking', () => together([() => drain.check(plan.drain), () => preflight(run, plan, site)]));
      await run.phase('preparing', () => prepare(run, plan));
      await run.phase('draining', async () => {
        // The steps may have taken hours, so look again.
        if (plan.before.length > 0) await drain.check(plan.drain);
        await drain.empty();
      });
      await run.phase('working', () => work(run, plan, done));
    }
    return proveAndRelease(run, plan, site);
  };
  return owning(run, { main, finally: () => finish(run, resolved) });
}
