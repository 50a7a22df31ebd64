import { CancellationScope, CancelledFailure, setHandler, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import type { RunStart } from '../../activities/run/begin.js';
import type { LeftoverKind } from '../../activities/run/clean-up.js';
import type { Origin } from '../../core/budget/origin.js';
import type { Phase, RunRecord } from '../../core/contract/record.js';
import type { Fence } from '../../core/gate/lock.js';
import { makeStamp, UNKNOWN_USER } from '../../core/gate/stamp.js';
import { status } from '../messages.js';
import { Board } from './board.js';
import { call } from './call.js';
import { Herald } from './herald.js';
import { Inbox } from './inbox.js';
import { unless } from './scopes.js';
import { Watch } from './watch.js';

export interface NodeInput {
  node: string;
  by?: string;
  reason?: string;
  cluster?: string;
  profile?: string;
  retryOf?: string;
}

/** One workflow on one node: what it has pinned, and the ways in which it acts. */
export class Run {
  readonly board: Board;
  readonly inbox: Inbox;
  /** Unset for a person's run. */
  origin?: Origin;
  /** The run has taken the lock. */
  owns = false;
  /** Only the clean-up is left. */
  ending = false;
  private pinned?: { beginning: RunStart; claim: Fence };
  private readonly leftovers = new Set<LeftoverKind>();

  constructor(firstPhase: Phase) {
    this.board = new Board(firstPhase);
    setHandler(status, () => this.board.status(), {
      description: 'The phase, the blockers and what the run waits for.',
    });
    this.inbox = new Inbox(this.board);
  }

  get record(): RunRecord {
    return this.board.record;
  }

  get beginning(): RunStart {
    return this.pins.beginning;
  }

  /** Goes into every activity on the node. */
  get claim(): Fence {
    return this.pins.claim;
  }

  private get pins(): NonNullable<Run['pinned']> {
    if (!this.pinned) throw new Error('The run has not begun.');
    return this.pinned;
  }

  /** Pins the cluster, the node and the settings. */
  async begin({ node, by = UNKNOWN_USER, reason, cluster, profile, retryOf }: NodeInput): Promise<RunStart> {
    Object.assign(this.record, { node, by, reason });
    this.board.logPhase();
    // Unlike runId, this survives a reset, which is how activities notice one.
    const { workflowId, originalExecutionRunId: runId } = workflowInfo();
    const beginning = await this.call(`Look at ${node}`, (a) =>
      a.begin({ node, cluster, profile, retryOf, run: { runId } }),
    );
    const { uid, prefix, temporal, step } = beginning;
    const run = { temporal, workflowId, runId };
    this.pinned = { beginning, claim: { node, uid, prefix, cluster: beginning.cluster, run, hold: null, step } };
    this.board.searchable = beginning.searchable;
    if (beginning.settings.notify) this.board.herald ??= new Herald(this.board, beginning.settings.notify);
    return beginning;
  }

  /** Sets the hold that every later activity insists on. */
  relyOn(hold: Fence['hold']): void {
    this.pins.claim = { ...this.claim, hold };
  }

  stamp(by: string = this.record.by): string {
    return makeStamp(by, Date.now(), Math.random());
  }

  /** For what follows `begin` at once. Its time is one from the history: a replay may not give the same `Date.now()`. */
  firstStamp(): string {
    return makeStamp(this.record.by, this.beginning.at ?? Date.now(), Math.random());
  }

  phase<T>(phase: Phase, body: () => Promise<T>): Promise<T> {
    this.board.enter(phase);
    return body();
  }

  /** Shows the last phase, and tells of it. */
  async end(phase: Phase): Promise<void> {
    this.board.enter(phase);
    this.board.publish();
    const { rollout, trigger } = this.origin ?? {};
    const inFleet = rollout !== undefined || (trigger === undefined && workflowInfo().parent !== undefined);
    // A node that a rollout could not take is untouched, and the rollout lists it.
    await this.board.herald?.end(inFleet && (!this.record.error || !this.owns));
  }

  stopIfCancelled(): void {
    if (CancellationScope.current().consideredCancelled) throw new CancelledFailure('The run was cancelled.');
  }

  /** A short activity that a cancellation may abandon. */
  call<T>(summary: string, invoke: (activities: Activities) => Promise<T>): Promise<T> {
    return call(this.board, { summary }, invoke);
  }

  /**
   * An activity that changes something. Once begun it is seen through, even past a cancellation: a retry that
   * lands is what makes a delayed first attempt harmless, and the clean-up must know what there is to undo.
   */
  async write<T>(summary: string, invoke: (activities: Activities) => Promise<T>): Promise<T> {
    this.stopIfCancelled();
    return CancellationScope.nonCancellable(() => this.call(summary, invoke));
  }

  /** A write under the next step number. Older activities stop once that number is on the Node. */
  step<T>(summary: string, invoke: (activities: Activities, claim: Fence) => Promise<T>): Promise<T> {
    const claim = { ...this.claim, step: this.claim.step + 1 };
    this.pins.claim = claim;
    return this.write(summary, (activities) => invoke(activities, claim));
  }

  /** A wait made of passes, whose blockers show until it ends. */
  async watching<T>(what: string, body: (watch: Watch) => Promise<T>): Promise<T> {
    const watch = new Watch(this.board);
    try {
      return await this.board.waiting({ for: what }, () => body(watch));
    } finally {
      watch.clear();
    }
  }

  /** Keeps an eye on the node during a wait for a person. */
  async guarded<T>(wait: () => Promise<T>): Promise<T> {
    const watch = new Watch(this.board);
    const guard = async (): Promise<never> => {
      const options = { summary: `Watch the hold on ${this.claim.node}`, idle: true };
      for (;;) await watch.follow(options, (a, pass) => a.guardNode({ ...this.claim, ...pass }));
    };
    try {
      return await unless(guard, wait);
    } finally {
      watch.clear();
    }
  }

  /** Says, before it is made, that there will be something of this kind to undo. */
  willLeave(kind: LeftoverKind): void {
    this.leftovers.add(kind);
  }

  async clearLeftovers(): Promise<void> {
    const own = [...this.leftovers];
    if (own.length === 0) return;
    await this.write(`Clean up ${own.join(' and ')}`, (a) => a.clearLeftovers({ ...this.claim, own }));
    this.leftovers.clear();
  }
}
