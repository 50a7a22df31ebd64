import { CancellationScope } from '@temporalio/workflow';

/** One wait in the background, which gives way to another when what it is about changes. */
export class Errand {
  private current?: { key: string; scope: CancellationScope };

  constructor(private readonly onError: (error: unknown) => void) {}

  /** Starts the task unless the one for this key still runs. With no key, nothing is to run. */
  keep(key: string | undefined, task: () => Promise<void>): void {
    if (this.current?.key === key) return;
    this.current?.scope.cancel();
    this.current = undefined;
    if (key === undefined) return;
    const started = (this.current = { key, scope: new CancellationScope() });
    started.scope.run(task).then(() => {
      if (this.current === started) this.current = undefined;
    }, this.onError);
  }
}
