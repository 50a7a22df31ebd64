import { CancellationScope, condition, isCancellation, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import type { NodeAssessment } from '../../activities/rollout/assess.js';
import type { Brakes } from '../../activities/rollout/brakes.js';
import type { RolloutStart } from '../../activities/rollout/plan.js';
import { durationMs } from '../../core/base/duration.js';
import { fingerprint } from '../../core/base/fingerprint.js';
import type { RolloutInput } from '../../core/contract/inputs.js';
import { DELETED } from '../../core/contract/rollout-task.js';
import { type Cause, type Fleet, type FleetNode, inState } from '../../core/rollout/fleet.js';
import { isLoss, stateAfter } from '../../core/rollout/outcome.js';
import { concurrencyOf, nextNodes, pauseAfterFailure } from '../../core/rollout/schedule.js';
import type { Slots } from '../../core/rollout/slots.js';
import { askOf } from '../budget/slot.js';
import { call, type CallOptions } from '../run/call.js';
import type { RolloutBoard } from './board.js';
import { cancelRun, startRun } from './children.js';
import { Errand } from './errand.js';
import { RolloutHerald } from './herald.js';
import type { RolloutState } from './state.js';

export interface Parts {
  state: RolloutState;
  board: RolloutBoard;
  slots: Slots;
  /** Set by whatever calls for a new look at the state. */
  news: { any: boolean };
}

const HISTORY_EVENTS = 2000;

/** One run's share of a rollout. */
export class Rollout {
  private readonly fleet: Fleet;
  private readonly pins: { cluster: string; run: { runId: string } };
  private failure?: { error: unknown };
  private readonly errands = { queue: this.errand(), brakes: this.errand(), blocked: this.errand() };

  constructor(
    private readonly parts: Parts,
    private readonly input: RolloutInput,
    private readonly pinned: RolloutStart,
  ) {
    this.fleet = pinned.fleet;
    this.pins = { cluster: pinned.cluster, run: { runId: workflowInfo().originalExecutionRunId } };
  }

  /** Gives true once the rollout is over, and false where the next run must go on. */
  async roll(): Promise<boolean> {
    const { state, board, slots, news } = this.parts;
    const herald = new RolloutHerald(state);
    for (const member of inState(this.fleet, 'running')) this.follow(member, this.inherit(member));
    while (workflowInfo().historyLength < HISTORY_EVENTS && !workflowInfo().continueAsNewSuggested) {
      news.any = false;
      if (this.failure) throw this.failure.error;
      await this.dropDeleted();
      const giveUpIn = this.giveUpOnBlocked();
      const running = inState(this.fleet, 'running');
      const left = state.stopped ? [] : inState(this.fleet, 'pending', 'blocked');
      if (running.length + left.length === 0) return true;

      const next = this.halted ? [] : nextNodes(this.fleet, slots.standing);
      this.keepErrands([...running, ...next]);
      const granted = next.filter(({ uid }) => state.slots.granted.includes(uid));
      board.publish();
      const rest = Math.min(giveUpIn, await herald.tell(board.summary()));
      if (granted.length > 0) await this.start(granted);
      else if (rest < Infinity) await condition(() => news.any, Math.max(rest, 1));
      else await condition(() => news.any);
    }
    return false;
  }

  /** The nodes stay held, as after any cancelled run. */
  async cancelRuns(): Promise<void> {
    const cancel = (member: FleetNode): Promise<void> => {
      this.end(member, { type: 'Cancelled', message: 'Its run was cancelled with the rollout.' });
      return cancelRun(this.runOf(member));
    };
    await Promise.all(inState(this.fleet, 'running').map(cancel));
  }

  async giveSlotsBack(): Promise<void> {
    const ask = askOf(this.parts.slots.ask([]));
    if (ask.version > 0) await this.call({ summary: 'Give the slots back' }, (a) => a.askBudget({ ...this.pins, ask }));
  }

  private get halted(): boolean {
    const { stopped = false, paused, brakes } = this.parts.state;
    return stopped || paused !== undefined || brakes.length > 0;
  }

  private get brakes(): Brakes {
    const { windows, alerts, recipe } = this.pinned.task;
    return { windows, alerts, recipe, prometheus: this.pinned.settings.prometheus };
  }

  /** Checks the brakes and the nodes a last time, since the slots may have been long in coming. */
  private async start(members: FleetNode[]): Promise<void> {
    const { state, slots } = this.parts;
    const { task } = this.pinned;
    const nodes = members.map(({ node, uid }) => ({ node, uid }));
    const [sights, brakes] = await Promise.all([
      this.call({ summary: 'Check the next nodes' }, (a) => a.lookAtNodes({ ...this.pins, nodes, task })),
      this.call({ summary: 'Check the brakes' }, (a) => a.readBrakes({ ...this.pins, ...this.brakes })),
    ]);
    state.brakes = brakes;
    this.note(sights);
    if (this.halted) return;
    const due = nextNodes(this.fleet, slots.standing).filter((member) => members.includes(member));
    const begin = async (member: FleetNode): Promise<void> => {
      Object.assign(member, { state: 'running', from: Date.now() });
      const input = { ...this.input, cluster: this.pins.cluster };
      this.follow(member, (await startRun(this.runOf(member), member.node, input)).outcome);
    };
    await CancellationScope.nonCancellable(() => Promise.all(due.map(begin)));
  }

  private note(sights: NodeAssessment[]): void {
    for (const { uid, state, cause, slow } of sights) {
      const member = inState(this.fleet, 'pending', 'blocked').find((each) => each.uid === uid);
      const from = state === 'blocked' ? (member?.from ?? Date.now()) : undefined;
      if (member) Object.assign(member, { state, cause, from, slow: slow ? true : undefined });
    }
    this.parts.news.any = true;
  }

  private keepErrands(members: FleetNode[]): void {
    const { state, slots, news } = this.parts;
    const { pins, errands } = this;
    const ask = askOf(slots.ask(members, this.input.rollout?.limits));
    errands.queue.keep(ask.version > 0 ? String(ask.version) : undefined, async () => {
      await this.call({ summary: 'Queue for slots of the budget', long: true }, (a) =>
        a.standInQueue({ ...pins, ask }),
      );
    });

    const shown = state.brakes;
    errands.brakes.keep(shown.length > 0 ? fingerprint(shown) : undefined, async () => {
      const options = { summary: 'Wait for the brakes to lift', long: true, idle: true };
      state.brakes = await this.call(options, (a) => a.awaitBrakes({ ...pins, ...this.brakes, shown }));
      news.any = true;
    });

    // While other nodes can start, a look at the blocked ones could change nothing.
    const idle = !this.halted && (members.length < concurrencyOf(this.fleet) || state.slots.refused.length > 0);
    const blocked = idle ? inState(this.fleet, 'blocked') : [];
    const nodes = blocked.map(({ node, uid, cause }) => ({ node, uid, type: cause?.type }));
    errands.blocked.keep(nodes.length > 0 ? fingerprint(nodes) : undefined, async () => {
      const options = { summary: 'Wait for blocked nodes to clear', long: true, idle: true };
      this.note(await this.call(options, (a) => a.awaitUnblocked({ ...pins, nodes, task: this.pinned.task })));
    });
  }

  /** A run that waits for a person would not notice by itself, and its slot must not wait for that. */
  private async dropDeleted(): Promise<void> {
    const gone = this.parts.state.slots.gone?.splice(0) ?? [];
    for (const member of inState(this.fleet, 'pending', 'running').filter(({ uid }) => gone.includes(uid))) {
      if (member.state === 'pending') Object.assign(member, { state: 'skipped', cause: DELETED });
      else await this.conclude(member, DELETED).then(() => cancelRun(this.runOf(member)));
    }
  }

  /** Gives the time until it would give up on the next. */
  private giveUpOnBlocked(): number {
    const patience = durationMs(this.input.rollout?.skipBlockedAfter ?? '') || Infinity;
    const rest = ({ from = 0 }: FleetNode): number => from + patience - Date.now();
    for (const member of inState(this.fleet, 'blocked').filter((each) => rest(each) <= 0)) {
      Object.assign(member, { state: 'skipped', from: undefined });
    }
    return Math.min(...inState(this.fleet, 'blocked').map(rest));
  }

  private inherit(member: FleetNode): Promise<Cause | null> {
    const options = { summary: `Wait for the run on ${member.node}`, long: true, idle: true };
    return this.call(options, (a) => a.awaitOutcome({ ...this.pins, workflowId: this.runOf(member) }));
  }

  private follow(member: FleetNode, outcome: Promise<Cause | null>): void {
    outcome.then((cause) => this.conclude(member, cause)).catch((error: unknown) => this.fail(error));
  }

  private async conclude(member: FleetNode, cause: Cause | null): Promise<void> {
    const input = { ...this.pins, workflowId: this.runOf(member) };
    const doubtful = member.state === 'running' && isLoss(cause) && this.pinned.task.automatic === true;
    const changed =
      doubtful && (await this.call({ summary: `See how far ${member.node} got` }, (a) => a.workHadBegun(input)));
    if (member.state !== 'running') return;
    this.end(member, cause, changed);
    if (stateAfter(cause, changed) === 'failed') this.count(member);
  }

  private end(member: FleetNode, cause: Cause | null, changed = false): void {
    Object.assign(member, { state: stateAfter(cause, changed), cause: cause ?? undefined, to: Date.now() });
    this.parts.news.any = true;
  }

  private count({ node }: FleetNode): void {
    const { state, board } = this.parts;
    const why = pauseAfterFailure(this.fleet, ++state.failures, this.input.rollout?.maxFailures);
    const more = !state.stopped && inState(this.fleet, 'pending', 'blocked').length > 0;
    if (why && more && state.paused === undefined) board.turn({ what: 'paused', note: `${why} (${node})` });
  }

  private runOf({ node }: FleetNode): string {
    return this.parts.board.runPrefix + node;
  }

  private call<T>(options: CallOptions, invoke: (activities: Activities) => Promise<T>): Promise<T> {
    return call(this.parts.board, options, invoke);
  }

  private errand(): Errand {
    return new Errand((error) => this.fail(error));
  }

  private fail(error: unknown): void {
    if (isCancellation(error)) return;
    this.failure ??= { error };
    this.parts.news.any = true;
  }
}
