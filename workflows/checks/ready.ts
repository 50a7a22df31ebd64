import type { ReadyProgress } from '../../activities/checks/ready.js';
import type { ReadyCheck } from '../../core/checks/ready.js';
import type { CheckResult } from '../../core/checks/result.js';
import type { Run } from '../run/run.js';
import type { CheckRunner } from './index.js';

export async function awaitReady(run: Run, check: ReadyCheck): Promise<CheckResult> {
  const { node } = run.claim;
  const began = Date.now();
  let progress: ReadyProgress = { began, since: began };
  const { result } = await run.watching(`${node} to be ready${check.for ? ` for ${check.for}` : ''}`, (watch) =>
    watch.follow(
      { summary: `Wait for ${node} to be ready` },
      (a, pass) => a.awaitReady({ ...run.claim, ...pass, ...progress, check }),
      ({ outcome }) => void (progress = outcome),
    ),
  );
  return result as CheckResult;
}

export const ready: CheckRunner<'ready'> = {
  async run(trial, check) {
    const plain = await trial.up();
    return plain && Object.keys(check).length === 0 ? plain : awaitReady(trial.run, check);
  },
};
