import { setCurrentDetails, setDefaultSignalHandler, setHandler, workflowInfo } from '@temporalio/workflow';
import type { Blocker } from '../../core/base/blockers.js';
import { didYouMean } from '../../core/base/input/suggest.js';
import { tryValidate } from '../../core/base/input/validate.js';
import type { RolloutInput } from '../../core/contract/inputs.js';
import { decisionSchema } from '../../core/contract/messages.js';
import { UNKNOWN_USER } from '../../core/gate/stamp.js';
import { concurrencyOf, remainingMs } from '../../core/rollout/schedule.js';
import {
  type ControlChange,
  countsOf,
  nodeOf,
  rolloutDetails,
  type RolloutPhase,
  type RolloutStatus,
  type RolloutSummary,
} from '../../core/rollout/status.js';
import { pause, resume, rolloutStatus, stop } from '../messages.js';
import { now } from '../run/board.js';
import type { Display } from '../run/call.js';
import type { RolloutState } from './state.js';

const KEPT = 20;

const CONTROLS = [
  { signal: pause, what: 'paused', description: 'Start no more nodes. Those in flight finish.' },
  { signal: resume, what: 'resumed', description: 'Go on after a pause.' },
  { signal: stop, what: 'stopped', description: 'End once the nodes in flight have finished.' },
] as const;

/** What a rollout shows, and the signals by which people steer it. */
export class RolloutBoard implements Display {
  input: Pick<RolloutInput, 'by' | 'reason'> = {};
  end?: Pick<RolloutStatus, 'phase' | 'message' | 'error' | 'endedAt'>;
  private readonly trouble = new Map<object, Blocker[]>();

  constructor(
    private readonly state: RolloutState,
    private readonly wake: () => void,
  ) {
    setHandler(rolloutStatus, () => this.status(), { description: 'Every node, and what holds the rollout back.' });
  }

  /** The signals that came before this are delivered in the order of their handlers, so one handler takes them all. */
  listen(others: Record<string, (payload: never) => void>): void {
    setDefaultSignalHandler((name, payload) => {
      const control = CONTROLS.find(({ signal }) => signal.name === name);
      const names = CONTROLS.map(({ signal }) => signal.name);
      if (control) this.steer(control, payload);
      else if (Object.hasOwn(others, name)) others[name]?.(payload as never);
      else this.ignore(name, `There is no such signal (${didYouMean(name, names)}).`);
    });
    for (const control of CONTROLS) {
      const description = `${control.description} It needs no payload. Optional: by, note.`;
      setHandler(control.signal, (payload) => this.steer(control, payload), { description });
    }
  }

  get runPrefix(): string {
    return `${workflowInfo().workflowId.slice(0, 200)}-`;
  }

  turn(turn: Omit<ControlChange, 'at'>): void {
    const { state } = this;
    state.turns = [...state.turns, { ...turn, at: now() }].slice(-KEPT);
    if (turn.what === 'stopped') state.stopped = true;
    if (turn.what === 'resumed') Object.assign(state, { paused: undefined, failures: 0 });
    if (turn.what === 'paused')
      state.paused = [turn.by && `${turn.by} paused it`, turn.note].filter(Boolean).join(': ');
    this.wake();
  }

  show(source: object, blockers: Blocker[]): void {
    if (blockers.length > 0) this.trouble.set(source, blockers);
    else this.trouble.delete(source);
    this.publish();
  }

  publish(): void {
    setCurrentDetails(rolloutDetails(this.summary(), this.state.pinned?.fleet.members ?? []));
  }

  status(): RolloutStatus {
    return { ...this.summary(), nodes: this.state.pinned?.fleet.members.map(nodeOf) ?? [] };
  }

  private get phase(): RolloutPhase {
    const { stopped, paused, pinned } = this.state;
    if (stopped) return 'stopping';
    if (paused !== undefined) return 'paused';
    return pinned ? 'rolling' : 'checking';
  }

  summary(): RolloutSummary {
    const { state, phase, runPrefix } = this;
    const { startedAt, turns, ignored, paused = '' } = state;
    const fleet = state.pinned?.fleet;
    const all = [
      ...[...this.trouble.values()].flat(),
      ...state.brakes,
      ...state.slots.refused.map(({ blocker }) => blocker),
    ];
    const key = ({ type, object }: Blocker): string => `${type} ${object}`;
    const blockers = all.slice(0, KEPT).map((blocker) => ({ ...blocker, since: state.since[key(blocker)] ?? now() }));
    state.since = Object.fromEntries(blockers.map((blocker) => [key(blocker), blocker.since]));
    return {
      workflow: 'rolloutNodes',
      workflowId: workflowInfo().workflowId,
      runPrefix,
      phase,
      startedAt,
      by: this.input.by ?? UNKNOWN_USER,
      reason: this.input.reason,
      counts: countsOf(fleet?.members ?? []),
      message: phase === 'paused' ? `No node starts, since ${paused}. Send resume to go on, or stop.` : undefined,
      window: fleet ? concurrencyOf(fleet) : 0,
      remainingMs: fleet && !this.end ? remainingMs(fleet, Date.now()) : undefined,
      blockers: this.end ? [] : blockers,
      turns,
      ignored,
      ...this.end,
    };
  }

  private steer({ signal, what }: (typeof CONTROLS)[number], payload: unknown): void {
    const { phase } = this;
    const decision = tryValidate(decisionSchema, payload ?? {});
    const pointless = phase === 'stopping' || (what !== 'stopped' && (what === 'paused') === (phase === 'paused'));
    // A slip in the note must not keep a rollout from halting, but it must keep one from going on.
    if ('problems' in decision && what === 'resumed')
      this.ignore(signal.name, `The payload is invalid: ${decision.problems}.`);
    else if (pointless) this.ignore(signal.name, `The rollout is ${phase}.`);
    else this.turn({ what, by: UNKNOWN_USER, ...('data' in decision && decision.data) });
  }

  private ignore(signal: string, reason: string): void {
    this.state.ignored = [...this.state.ignored, { signal: signal.slice(0, 100), reason, at: now() }].slice(-KEPT);
    this.wake();
  }
}
