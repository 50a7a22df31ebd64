// Runs the three lists of steps in a profile: `before`, `work` and `finally`.
import { fingerprint } from '../../core/base/fingerprint.js';
import { inSection, type PlannedStep } from '../../core/steps/plan.js';
import type { Run } from '../run/run.js';
import { runStep } from './index.js';

/** The phase `preparing`. From here on, the `finally` steps run however the run ends. */
export async function runBeforeSteps(run: Run, steps: PlannedStep[]): Promise<void> {
  if (run.skips('preparing')) return;
  run.status.enterPhase('preparing');
  run.checkpoint.set({ finallyOwed: true });
  for (const step of inSection(steps, 'before')) await runStep(run, step);
}

/** The phase `working`. The first `done` steps are skipped, since an earlier attempt finished them. */
export async function runWorkSteps(run: Run, steps: PlannedStep[], done: number): Promise<void> {
  if (run.skips('working')) return;
  run.status.enterPhase('working');
  const work = inSection(steps, 'work');
  const fingerprints = work.map(({ step }) => fingerprint(step));
  run.checkpoint.set({ workDone: fingerprints.slice(0, done) });
  for (const [index, step] of [...work.entries()].slice(done)) {
    run.checkpoint.set({ workBegun: true });
    await runStep(run, step);
    run.checkpoint.set({ workDone: fingerprints.slice(0, index + 1) });
  }
}

/** Tries every `finally` step, since each undoes something, and throws the first failure at the end. */
export async function runFinallySteps(run: Run, steps: PlannedStep[]): Promise<void> {
  const { node, checkpoint } = run;
  if (!checkpoint.current.finallyOwed) return;
  // What `before` did must be undone even where the hold is no longer the run's.
  const { hold } = node.fence;
  node.requireHold(null);
  const errors: unknown[] = [];
  for (const step of inSection(steps, 'finally'))
    await runStep(run, step).catch((error: unknown) => errors.push(error));
  node.requireHold(hold);
  if (errors.length > 0) throw errors[0];
  checkpoint.set({ finallyOwed: false });
}
