/** Runs any number of shared tasks at once, or one exclusive task. */
export class ReadWriteLock {
  private readonly sharedTasks = new Set<Promise<unknown>>();
  private exclusiveTask?: Promise<unknown>;

  get isExclusive(): boolean {
    return this.exclusiveTask !== undefined;
  }

  async shared<T>(task: () => Promise<T>): Promise<T> {
    while (this.exclusiveTask) await this.exclusiveTask;
    const running = task();
    this.sharedTasks.add(running);
    return running.finally(() => this.sharedTasks.delete(running));
  }

  /** Runs the task once the shared tasks under way have ended. */
  async exclusive(task: () => Promise<unknown>): Promise<void> {
    const running = Promise.allSettled(this.sharedTasks).then(task);
    this.exclusiveTask = running.catch(() => undefined).then(() => (this.exclusiveTask = undefined));
    await running;
  }
}
