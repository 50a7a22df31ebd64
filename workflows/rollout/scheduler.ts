import { CancellationScope } from '@temporalio/workflow';
import type { NodeAssessment } from '../../activities/rollout/assess.js';
import type { BrakeOptions } from '../../activities/rollout/brakes.js';
import type { RolloutStart } from '../../activities/rollout/plan.js';
import { durationMs } from '../../core/base/duration.js';
import { fingerprint } from '../../core/base/fingerprint.js';
import type { RolloutInput } from '../../core/contract/inputs.js';
import { DELETED } from '../../core/contract/rollout-task.js';
import { type Fleet, type FleetNode, inState } from '../../core/rollout/fleet.js';
import { concurrencyOf, nextNodes } from '../../core/rollout/schedule.js';
import { callActivity, originalRun } from '../runtime/activities.js';
import type { RolloutContext } from './controls.js';
import { NodeRuns } from './node-runs.js';
import { BackgroundTask } from './wake-up.js';

/** Decides which of a rollout's nodes go next, gets their slots, and starts their runs. */
export class Scheduler {
  private readonly fleet: Fleet;
  private readonly runs: NodeRuns;
  private readonly background: Record<'slots' | 'brakes' | 'blockedNodes', BackgroundTask>;
  /** What every activity of the rollout gets, so that it can refuse another cluster or a run that was reset. */
  private readonly caller: { cluster: string; run: { runId: string } };

  constructor(
    private readonly context: RolloutContext,
    private readonly input: RolloutInput,
    private readonly start: RolloutStart,
  ) {
    const { wakeUp } = context;
    this.fleet = start.fleet;
    this.runs = new NodeRuns(context, input, start);
    this.background = {
      slots: new BackgroundTask(wakeUp),
      brakes: new BackgroundTask(wakeUp),
      blockedNodes: new BackgroundTask(wakeUp),
    };
    this.caller = { cluster: start.cluster, run: originalRun() };
  }

  /** Whether no run is in flight, and no node is left to start. */
  get isFinished(): boolean {
    const waiting = this.context.state.stopped ? [] : inState(this.fleet, 'pending', 'blocked');
    return inState(this.fleet, 'running').length + waiting.length === 0;
  }

  /** After a continue-as-new, takes up the runs that the earlier workflow run started. */
  followRunsInFlight(): void {
    for (const node of inState(this.fleet, 'running')) this.runs.adopt(node);
  }

  async cancelRuns(): Promise<void> {
    await Promise.all(inState(this.fleet, 'running').map((node) => this.runs.cancel(node)));
  }

  /** Gives up the nodes that `keepBudget` found deleted. A run that waits for a person would keep its slot otherwise. */
  async dropDeletedNodes(): Promise<void> {
    const deleted = this.context.budget.takeDeleted();
    for (const node of inState(this.fleet, 'pending', 'running').filter(({ uid }) => deleted.includes(uid))) {
      if (node.state === 'pending') Object.assign(node, { state: 'skipped', cause: DELETED });
      else await this.runs.abandon(node, DELETED);
    }
  }

  /** Skips the nodes that have been blocked for `skipBlockedAfter`. Returns the time until the next would be. */
  skipLongBlockedNodes(): number {
    const limitMs = durationMs(this.input.rollout?.skipBlockedAfter ?? '') || Infinity;
    const leftMs = ({ from = 0 }: FleetNode): number => from + limitMs - Date.now();
    for (const node of inState(this.fleet, 'blocked').filter((each) => leftMs(each) <= 0)) {
      Object.assign(node, { state: 'skipped', from: undefined });
    }
    return Math.min(...inState(this.fleet, 'blocked').map(leftMs));
  }

  /** Asks for slots for the nodes that go next, and watches what holds the rest back. Returns those that have one. */
  requestSlots(): FleetNode[] {
    const { budget } = this.context;
    const next = this.isHalted ? [] : nextNodes(this.fleet, budget.availability);
    const wanted = [...inState(this.fleet, 'running'), ...next];
    const limits = this.input.rollout?.limits ?? [];
    const request = budget.requestFor(wanted.map(({ node, uid }) => ({ node, uid, limits })));
    this.background.slots.ensure(request.version > 0 ? String(request.version) : undefined, async () => {
      await budget.keepRequesting(this.start.cluster, request, 'Queue for slots of the budget');
    });
    this.watchBrakes();
    // While other nodes can start, a blocked one that clears would change nothing.
    this.watchBlockedNodes(!this.isHalted && (wanted.length < concurrencyOf(this.fleet) || budget.blockers.length > 0));
    return next.filter(({ uid }) => budget.isGranted(uid));
  }

  /** Checks the brakes and these nodes a last time, since their slots may have taken long, and starts their runs. */
  async checkAndStart(granted: FleetNode[]): Promise<void> {
    const { state, status, budget } = this.context;
    const { task } = this.start;
    const nodes = granted.map(({ node, uid }) => ({ node, uid }));
    const [assessments, brakes] = await Promise.all([
      callActivity(status, { summary: 'Check the next nodes' }, (activities) =>
        activities.lookAtNodes({ ...this.caller, nodes, task }),
      ),
      callActivity(status, { summary: 'Check the brakes' }, (activities) => activities.readBrakes(this.brakesInput)),
    ]);
    state.brakes = brakes;
    this.applyAssessments(assessments);
    if (this.isHalted) return;
    const due = nextNodes(this.fleet, budget.availability).filter((node) => granted.includes(node));
    await CancellationScope.nonCancellable(() => Promise.all(due.map((node) => this.runs.start(node))));
  }

  private get isHalted(): boolean {
    const { stopped = false, paused, brakes } = this.context.state;
    return stopped || paused !== undefined || brakes.length > 0;
  }

  private get brakesInput(): BrakeOptions & Scheduler['caller'] {
    const { windows, alerts, recipe } = this.start.task;
    return { ...this.caller, windows, alerts, recipe, prometheus: this.start.settings.prometheus };
  }

  private watchBrakes(): void {
    const { state, status, wakeUp } = this.context;
    const shown = state.brakes;
    this.background.brakes.ensure(shown.length > 0 ? fingerprint(shown) : undefined, async () => {
      const options = { summary: 'Wait for the brakes to lift', long: true, idle: true };
      state.brakes = await callActivity(status, options, (activities) =>
        activities.awaitBrakes({ ...this.brakesInput, shown }),
      );
      wakeUp.wake();
    });
  }

  private watchBlockedNodes(worthwhile: boolean): void {
    const blocked = worthwhile ? inState(this.fleet, 'blocked') : [];
    const nodes = blocked.map(({ node, uid, cause }) => ({ node, uid, type: cause?.type }));
    this.background.blockedNodes.ensure(nodes.length > 0 ? fingerprint(nodes) : undefined, async () => {
      const options = { summary: 'Wait for blocked nodes to clear', long: true, idle: true };
      const assessments = await callActivity(this.context.status, options, (activities) =>
        activities.awaitUnblocked({ ...this.caller, nodes, task: this.start.task }),
      );
      this.applyAssessments(assessments);
    });
  }

  private applyAssessments(assessments: NodeAssessment[]): void {
    for (const { uid, state, cause, slow } of assessments) {
      const node = inState(this.fleet, 'pending', 'blocked').find((each) => each.uid === uid);
      const from = state === 'blocked' ? (node?.from ?? Date.now()) : undefined;
      if (node) Object.assign(node, { state, cause, from, slow: slow ? true : undefined });
    }
    this.context.wakeUp.wake();
  }
}
