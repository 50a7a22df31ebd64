import type { EvictionProgress } from '../activities/drain/evict.js';
import type { DrainRequest } from '../activities/drain/snapshot.js';
import type { Awaited } from '../activities/drain/workloads.js';
import { blockerSummary } from '../core/base/blocker-text.js';
import { durationMs } from '../core/base/duration.js';
import { HauloutError } from '../core/base/errors.js';
import type { DrainOptions } from '../core/drain/options.js';
import type { DrainState } from '../core/drain/state.js';
import type { Workload } from '../core/drain/workloads.js';
import type { Fence } from '../core/gate/lock.js';
import { DrainDecisions } from './drain-decisions.js';
import type { Run } from './run/run.js';
import { within } from './run/scopes.js';
import { Watch } from './run/watch.js';

/** The drain of a run's node: `check` before the cordon, and `empty` from the cordon on. */
export class Drain {
  private readonly watch: Watch;
  private readonly decisions: DrainDecisions;
  private readonly ledger: DrainState;
  private options: DrainOptions = {};
  /** The timeout covers the check and the drain together. */
  private spentMs = 0;
  private workloads: Workload[] = [];
  private drainedAt = 0;

  constructor(private readonly run: Run) {
    this.watch = new Watch(run.board);
    this.decisions = new DrainDecisions(run, this.watch);
    this.ledger = { pods: [], waivers: run.record.waivers, surges: [] };
  }

  /** Waits until nothing that needs a decision stands before the cordon. */
  check(options: DrainOptions): Promise<void> {
    this.options = options;
    return this.timed('the blockers before the cordon to clear or be waived', async () => {
      const summary = `Check that ${this.run.claim.node} can be drained`;
      const plan = await this.decisions.during(() =>
        this.watch.follow({ summary }, (a, pass) => a.checkDrain({ ...this.request, ...pass })),
      );
      this.ledger.pods = plan?.evict.map(({ wave, ...pod }) => pod) ?? [];
      this.ledger.waivers.push(...(plan?.waivers ?? []));
      this.run.record.skipped = plan?.skip ?? [];
      this.workloads = plan?.workloads ?? [];
    });
  }

  async empty(): Promise<void> {
    const { run, watch, decisions } = this;
    const { node } = run.claim;
    await run.step(`Cordon ${node}`, (a, claim) => a.cordonNode(claim));
    const cordonedAt = Date.now();

    await this.timed('the pods to leave', () =>
      decisions.during(() =>
        watch.follow(
          { summary: `Evict the pods of ${node}` },
          (a, pass) => a.evictPods({ ...this.request, ...pass, cordonedAt }),
          ({ outcome, done }) => this.note(outcome, done),
        ),
      ),
    );
    if (this.ledger.surges.some(({ scale }) => scale)) {
      // A late repeat of a surge must find that the run has moved on, or it would scale up again.
      await run.step('End the surge', (a, claim) => a.advanceStep(claim));
    }
    await run.clearLeftovers();

    const summary = `Wait for the volumes of ${node}`;
    await this.timed('the volumes to detach', () =>
      decisions.during(() => watch.follow({ summary }, (a, pass) => a.awaitDetach({ ...this.request, ...pass }))),
    );
    run.board.checkpoint.drained = true;
    this.drainedAt = Date.now();
  }

  /** Waits until the workloads that left the node are Ready again. */
  async recovered(): Promise<void> {
    const { run, workloads, drainedAt } = this;
    if (workloads.length === 0) return;
    let awaited: Awaited | undefined;
    await run.watching('the workloads that left the node to be Ready', (watch) =>
      watch.follow(
        { summary: `Wait for the workloads that left ${run.claim.node}` },
        (a, pass) => a.awaitWorkloads({ ...run.claim, ...pass, workloads, drainedAt, awaited }),
        ({ outcome }) => void (awaited = outcome),
      ),
    );
  }

  private get request(): Fence & DrainRequest {
    return { ...this.run.claim, options: this.options, ledger: this.ledger };
  }

  private async note({ news, staying, skipped }: EvictionProgress, done: boolean): Promise<void> {
    const { run, ledger } = this;
    const left = ledger.pods.filter(({ uid }) => !staying.includes(uid));
    run.record.evicted = left.map(({ pod, reason }) => ({ pod, reason }));
    if (done) run.record.skipped = skipped;
    ledger.pods.push(...news.pods);
    ledger.waivers.push(...news.waivers);
    for (const surge of news.surges) {
      const { scale } = surge;
      if (scale) run.willLeave('surges');
      // Where the count has changed since it was read, the next pass plans anew.
      if (scale && !(await run.write('Add a replica', (a) => a.surge({ ...run.claim, ...surge, scale })))) continue;
      ledger.surges.push(surge);
      run.record.notes.push(surge.note);
    }
  }

  private async timed<T>(what: string, wait: () => Promise<T>): Promise<T> {
    const { timeout = '0s' } = this.options;
    const began = Date.now();
    const blocked = (): Error => {
      const cause = blockerSummary(this.run.board.blockers) || `It was waiting for ${what}`;
      return new HauloutError('DrainBlocked', `${this.run.claim.node} was not drained within ${timeout}. ${cause}.`);
    };
    const left = durationMs(timeout) > 0 ? durationMs(timeout) - this.spentMs : undefined;
    const result = await this.run.board.waiting({ for: what }, () => within(left, blocked, wait));
    this.spentMs += Date.now() - began;
    return result;
  }
}
