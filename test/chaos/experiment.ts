import { Journal } from './checker/journal.js';
import type { Lifecycle } from './lifecycle.js';
import { OUTAGES } from './outages.js';
import { ReadWriteLock } from './read-write-lock.js';

/** What the lifecycles of one experiment share: the cluster, the workers, the journal and the outages. */
export class Experiment {
  readonly journal = new Journal();
  readonly faults: Record<string, number> = {};
  readonly lifecycles: Lifecycle[] = [];
  readonly workers = [];
  /** Shared while the suite makes or removes fixtures, which would not outlast a restart of the API server. */
  readonly setUps = new ReadWriteLock();
  /** Shared by each write that is on its way to the API server. */
  readonly writes = new ReadWriteLock();
  /** Outages come one after another. */
  outages: Promise<void> = Promise.resolve();
  private outagesDue = 0;
  private lastOutage = 0;

  /** `root` is the package whose workers run. */
  constructor(
    readonly cluster,
    private readonly root?: string,
  ) {}

  /** When the last outage ended, or Infinity while one is due. */
  get lastOutageEnd(): number {
    return this.outagesDue > 0 ? Infinity : this.lastOutage;
  }

  countFault(fault: string): void {
    this.faults[fault] = (this.faults[fault] ?? 0) + 1;
  }

  async addWorker(): Promise<void> {
    const worker = await this.cluster.startWorker({}, { root: this.root });
    this.workers.push(worker);
    void worker.ended.then(({ stderr }) => {
      if (!worker.child.killed) this.journal.crashes.push(stderr.slice(-2000));
    });
  }

  /** Queues an outage, and resolves once it is over. */
  causeOutage(outage: keyof typeof OUTAGES): Promise<void> {
    this.outagesDue++;
    this.outages = this.outages.then(async () => {
      await OUTAGES[outage](this);
      this.countFault(outage);
      this.outagesDue--;
      this.lastOutage = Date.now();
    });
    return this.outages;
  }

  /** Called before a worker's write is passed on, so that an operator's act can fall between a read and that write. */
  async onWrite({ path, raw }): Promise<void> {
    await this.lifecycles.find((lifecycle) => lifecycle.isNamedIn(`${path} ${raw}`))?.moment();
  }
}
