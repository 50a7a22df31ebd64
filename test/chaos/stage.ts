import { Journal } from './checker/journal.js';
import type { Lifecycle } from './lifecycle.js';
import { OUTAGES } from './outages.js';
import { Turnstile } from './turnstile.js';

/** What the lifecycles of one play share. */
export class Stage {
  readonly journal = new Journal();
  readonly faults: Record<string, number> = {};
  readonly lifecycles: Lifecycle[] = [];
  readonly workers = [];
  /** The suite's own long errands in the cluster, which would not outlast a restart of the API server. */
  readonly setUps = new Turnstile();
  readonly writes = new Turnstile();
  /** Outages come one after another. */
  outages: Promise<void> = Promise.resolve();
  private outagesDue = 0;
  private lastOutage = 0;

  /** `root` is the package whose workers run. */
  constructor(
    readonly cluster,
    private readonly root?: string,
  ) {}

  get calmSince(): number {
    return this.outagesDue > 0 ? Infinity : this.lastOutage;
  }

  count(fault: string): void {
    this.faults[fault] = (this.faults[fault] ?? 0) + 1;
  }

  async addWorker(): Promise<void> {
    const worker = await this.cluster.startWorker({}, { root: this.root });
    this.workers.push(worker);
    void worker.ended.then(({ stderr }) => {
      if (!worker.child.killed) this.journal.crashes.push(stderr.slice(-2000));
    });
  }

  cause(outage: keyof typeof OUTAGES): Promise<void> {
    this.outagesDue++;
    this.outages = this.outages.then(async () => {
      await OUTAGES[outage](this);
      this.count(outage);
      this.outagesDue--;
      this.lastOutage = Date.now();
    });
    return this.outages;
  }

  /** The write waits for this, so that an operator's act falls between a read and the write that rests on it. */
  async onWrite({ path, raw }): Promise<void> {
    await this.lifecycles.find((lifecycle) => lifecycle.isNamedIn(`${path} ${raw}`))?.moment();
  }
}
