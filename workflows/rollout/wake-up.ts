// How a rollout's main loop learns of what happens beside it.
import { CancellationScope, condition, isCancellation } from '@temporalio/workflow';

/** Wakes the main loop. Signals, ended runs and background activities all call `wake`. */
export class WakeUp {
  private woken = false;
  private failure?: { error: unknown };

  readonly wake = (): void => {
    this.woken = true;
  };

  /** Hands an error from the background to the main loop. */
  readonly fail = (error: unknown): void => {
    if (isCancellation(error)) return;
    this.failure ??= { error };
    this.wake();
  };

  /** Begins a round of the main loop. Throws what `fail` was given. */
  reset(): void {
    this.woken = false;
    if (this.failure) throw this.failure.error;
  }

  /** Waits until `wake` has been called since `reset`, or at most this long. */
  wait(ms: number): Promise<unknown> {
    return ms < Infinity ? condition(() => this.woken, Math.max(ms, 1)) : condition(() => this.woken);
  }
}

/** A task in the background that is replaced whenever its input changes. */
export class BackgroundTask {
  private current?: { key: string; scope: CancellationScope };

  constructor(private readonly wakeUp: WakeUp) {}

  /** Starts the task, unless one with the same key still runs. With no key, it only cancels the one that runs. */
  ensure(key: string | undefined, task: () => Promise<void>): void {
    if (this.current?.key === key) return;
    this.current?.scope.cancel();
    this.current = undefined;
    if (key === undefined) return;
    const started = { key, scope: new CancellationScope() };
    this.current = started;
    started.scope.run(task).then(() => {
      if (this.current === started) this.current = undefined;
    }, this.wakeUp.fail);
  }
}
