import { CancellationScope, condition, isCancellation, sleep } from '@temporalio/workflow';
import { formatDuration } from '../../core/base/duration.js';

/** Runs `main`, unless `rival` ends first: that cancels `main`, and gives its own result or error. */
export async function unless<T, R>(rival: () => Promise<R>, main: () => Promise<T>): Promise<T | R> {
  const mainScope = new CancellationScope();
  const rivalScope = new CancellationScope();
  const contest = rivalScope.run(rival);
  let lost = false as boolean;
  const stopMain = (): void => {
    lost = true;
    mainScope.cancel();
  };
  contest.then(stopMain, stopMain);
  try {
    // Always awaited to its end, since it may be finishing a write that cannot be cancelled.
    return await mainScope.run(main);
  } catch (error) {
    if (lost && isCancellation(error)) return await contest;
    throw error;
  } finally {
    rivalScope.cancel();
  }
}

/** Runs `main` for at most this long, and then throws what `expired` gives. */
export function within<T>(ms: number | undefined, expired: () => Error, main: () => Promise<T>): Promise<T> {
  if (ms === undefined) return main();
  return unless(async (): Promise<never> => {
    await sleep(Math.max(ms, 1), { summary: `Timeout of ${formatDuration(ms)}` });
    throw expired();
  }, main);
}

/** Runs `main`, and gives undefined instead as soon as the condition holds. */
export function until<T>(interrupted: () => boolean, main: () => Promise<T>): Promise<T | undefined> {
  return unless(() => condition(interrupted).then(() => undefined), main);
}

/** Runs them side by side. The first error cancels the rest, and is thrown once all have ended. */
export async function together(tasks: (() => Promise<void>)[]): Promise<void> {
  const scope = new CancellationScope();
  const errors: unknown[] = [];
  const stop = (error: unknown): void => {
    errors.push(error);
    scope.cancel();
  };
  await scope.run(() => Promise.all(tasks.map((task) => task().catch(stop))));
  if (errors.length > 0) throw errors[0];
}
