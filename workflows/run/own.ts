// The frame of every run that owns a node: it takes the lock, and however it ends, it cleans up and lets go.
import { allHandlersFinished, CancellationScope, condition, isCancellation, setHandler } from '@temporalio/workflow';
import { HauloutError } from '../../core/base/errors.js';
import { validate } from '../../core/base/input/validate.js';
import { describeNodeAfterRun } from '../../core/contract/describe.js';
import { digestOf } from '../../core/contract/digest.js';
import { type Decision, decisionSchema } from '../../core/contract/messages.js';
import type { EndPhase, RunRecord } from '../../core/contract/record.js';
import type { Acquisition } from '../../core/gate/acquire.js';
import { UNKNOWN_USER } from '../../core/gate/stamp.js';
import { type GateState, holdRecord, sameHold } from '../../core/gate/state.js';
import { cancelAndRestore } from '../messages.js';
import { now } from './board.js';
import { asTemporalFailure, type Failure, failureOf, refusing } from './failure.js';
import type { Run } from './run.js';

/** After these the node is no longer the run's to retry. */
const DISOWNED = ['HeldMeanwhile', 'HoldLost', 'NodeReplaced', 'NodeNotFound'];
/** After these no activity of this run can do anything. */
const POWERLESS = ['RunReset'];

const CANCELLED: Failure = { type: 'Cancelled', message: 'The run was cancelled.' };

const endPhase = (failure: Failure | undefined, reached: EndPhase = 'failed'): EndPhase =>
  failure ? (failure.type === CANCELLED.type ? 'cancelled' : 'failed') : reached;

export type Terms = Pick<Acquisition, 'hold' | 'takeOver' | 'mustBeHeld'>;

/** Takes the lock, and the hold if there is one, and clears what a terminated run left. */
export async function acquire(run: Run, terms: Terms): Promise<void> {
  const { node, uid, found, earlier, wasLocked } = run.beginning;
  const { hold } = terms;
  run.relyOn(hold);
  run.board.checkpoint = { found, ...earlier, ...run.board.checkpoint, uid, hold };
  await run.step(`${hold ? 'Hold' : 'Lock'} ${node}`, (a, claim) =>
    a.acquireNode({ ...claim, ...terms, by: run.record.by, foundHold: found.hold }),
  );
  run.owns = true;
  if (hold) run.record.hold = holdRecord(hold);
  if (hold && found.hold && !sameHold(hold, found.hold)) run.record.replaced = holdRecord(found.hold);
  if (wasLocked) await run.write('Clear what an earlier run left', (a) => a.clearLeftovers(run.claim));
}

function offerRestore(run: Run, accept: (by: string) => void): void {
  const admit = (payload: unknown): Decision => {
    const decision = validate(decisionSchema, payload ?? {}, 'The payload');
    const { node, phase } = run.record;
    if (!run.owns) throw new HauloutError('RestoreRefused', 'The run has not taken its node yet. It goes on.');
    const late = run.ending || phase === 'releasing' || phase === 'settling' ? 'the run is already ending' : undefined;
    const why = run.board.checkpoint.workBegun ? 'a work step has begun, so only a burn-in can vouch for it' : late;
    if (why) throw new HauloutError('RestoreRefused', `${node} cannot be put back as it was: ${why}. The run goes on.`);
    return decision;
  };
  const handler = (payload?: Decision): string => {
    accept(admit(payload).by ?? UNKNOWN_USER);
    return `The run on ${run.record.node} is being cancelled, and puts the node back as it found it.`;
  };
  setHandler(cancelAndRestore, refusing(handler), {
    description: 'Cancel, and put the node back as the run found it. Refused once a work step has begun.',
    validator: refusing<[Decision?], undefined>((payload) => void admit(payload)),
  });
}

export interface Course {
  /** Gives the phase that the run ends in, and its last word. */
  main: () => Promise<{ phase: EndPhase; message: string }>;
  /** Runs after `main`, however that ended. */
  finally?: () => Promise<void>;
}

export async function owning(run: Run, course: Course): Promise<RunRecord> {
  const root = CancellationScope.current();
  const scope = new CancellationScope();
  let restoreBy: string | undefined;
  offerRestore(run, (by) => {
    restoreBy = by;
    scope.cancel();
  });

  let failure: Failure | undefined;
  /** The first failure stands; later ones are noted. */
  const attempt = async <T>(part: () => Promise<T>): Promise<T | undefined> => {
    if (failure && POWERLESS.includes(failure.type)) return undefined;
    try {
      return await part();
    } catch (error) {
      const cause = isCancellation(error) ? CANCELLED : failureOf(error);
      if (!cause) throw error;
      if (failure) run.record.notes.push(`While cleaning up: ${cause.type}: ${cause.message}`);
      failure ??= cause;
      return undefined;
    }
  };

  const end = await attempt(() => scope.run(course.main));
  if (restoreBy !== undefined) failure ??= CANCELLED;
  run.ending = true;

  const gate = await CancellationScope.nonCancellable(async (): Promise<GateState | null | undefined> => {
    if (!run.board.checkpoint.uid) return undefined;
    await attempt(() => run.clearLeftovers());
    if (run.owns && course.finally) await attempt(course.finally);
    await attempt(() => run.clearLeftovers());
    const { found } = run.board.checkpoint;
    if (run.owns && found && restoreBy !== undefined) {
      const by = restoreBy;
      await attempt(async () => {
        await run.step(`Restore ${run.claim.node}`, (a, claim) => a.restoreNode({ ...claim, found, by }));
        failure = { ...CANCELLED, message: `The run was cancelled, and ${by} had the node put back as it was found.` };
      });
    }
    const event = failure
      ? {
          reason: failure.type === CANCELLED.type ? 'RunCancelled' : 'RunFailed',
          message: failure.message,
          warning: true,
        }
      : end?.phase === 'drained' && { reason: 'Drained', message: end.message };
    const phase = endPhase(failure, end?.phase);
    const phases = [...run.record.phases, { phase, startedAt: now() }];
    const digest = digestOf({ ...run.record, phase, phases, error: failure, message: (failure ?? end)?.message });
    const input = { digest, event: (run.owns && event) || undefined };
    return attempt(() => run.step(`Unlock ${run.claim.node}`, (a, claim) => a.letGoOfNode({ ...claim, ...input })));
  });

  const { record } = run;
  if (gate) record.cordoned = gate.cordoned;
  if (failure) {
    const retryable = restoreBy === undefined && !DISOWNED.includes(failure.type);
    const state = run.owns && gate ? ` ${describeNodeAfterRun(record.node, gate, retryable)}` : '';
    record.error = { type: failure.type, message: failure.message + state };
  }
  const cancelled = record.error?.type === CANCELLED.type;
  record.message = record.error?.message ?? end?.message;
  await run.end(endPhase(record.error, end?.phase));
  await CancellationScope.nonCancellable(() => condition(allHandlersFinished));
  if (!record.error) return record;
  if (!cancelled) throw asTemporalFailure(record.error, record);

  // Temporal marks a run as cancelled only where that was requested, and a workflow cannot request it of itself.
  if (!root.consideredCancelled)
    await run.call('Mark the run as cancelled', (a) => a.cancelRun({ run: run.claim.run }));
  return root.cancelRequested;
}
