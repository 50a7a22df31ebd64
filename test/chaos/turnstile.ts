/** Lets any number of tasks through at once, except while one task has it closed. */
export class Turnstile {
  private readonly inside = new Set<Promise<unknown>>();
  private closure?: Promise<unknown>;

  get closed(): boolean {
    return this.closure !== undefined;
  }

  async pass<T>(task: () => Promise<T>): Promise<T> {
    while (this.closure) await this.closure;
    const running = task();
    this.inside.add(running);
    return running.finally(() => this.inside.delete(running));
  }

  /** Runs the task once all that are inside have left. */
  async closedFor(task: () => Promise<unknown>): Promise<void> {
    const running = Promise.allSettled(this.inside).then(task);
    this.closure = running.catch(() => undefined).then(() => (this.closure = undefined));
    await running;
  }
}
