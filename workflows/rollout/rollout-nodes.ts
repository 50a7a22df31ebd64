import { CancellationScope, continueAsNew, isCancellation, workflowInfo } from '@temporalio/workflow';
import { validate } from '../../core/base/input/validate.js';
import type { SlotResponse } from '../../core/budget/state.js';
import { rolloutInput } from '../../core/contract/inputs.js';
import { compact } from '../../core/rollout/fleet.js';
import { rolloutEndNotice } from '../../core/rollout/notices.js';
import { endOf } from '../../core/rollout/outcome.js';
import { Slots } from '../../core/rollout/slots.js';
import type { RolloutStatus } from '../../core/rollout/status.js';
import { isOurs } from '../budget/slot.js';
import { slotsAnswered } from '../messages.js';
import { notify } from '../notify.js';
import { now } from '../run/board.js';
import { call } from '../run/call.js';
import { asTemporalFailure, failureOf } from '../run/failure.js';
import { RolloutBoard } from './board.js';
import { Rollout } from './rollout.js';
import { firstState, type RolloutState } from './state.js';

/** A run on each node of a fleet, within the cluster's budget. */
export async function rolloutNodes(raw?: unknown, handed?: RolloutState): Promise<RolloutStatus> {
  // A retry or a cron run is given the arguments of the last, but is a rollout of its own.
  const { continuedFromExecutionRunId: continued, originalExecutionRunId: runId } = workflowInfo();
  const state = (continued && handed) || firstState(now());
  const news = { any: false };
  const board = new RolloutBoard(state, () => (news.any = true));
  const slots = new Slots(state.slots);
  board.listen({
    [slotsAnswered.name](answer?: SlotResponse) {
      if (isOurs(answer)) slots.hear(answer);
      news.any = true;
    },
  });

  let rollout: Rollout | undefined;
  let thrown: unknown;
  let over = true;
  try {
    const input = (board.input = validate(rolloutInput, raw ?? {}, 'The input'));
    state.pinned ??= await call(board, { summary: 'Look at the fleet' }, (a) =>
      a.beginRollout({ input, cluster: input.cluster, run: { runId } }),
    );
    rollout = new Rollout({ state, board, slots, news }, input, state.pinned);
    over = await rollout.roll();
  } catch (error) {
    if (!isCancellation(error) && !failureOf(error)) throw error;
    thrown = error;
  }
  const cancelled = isCancellation(thrown);
  if (state.pinned) compact(state.pinned.fleet);
  if (!over) return continueAsNew<typeof rolloutNodes>(raw, state);

  // After any other failure the nodes in flight finish by themselves, and the keeper takes the slots back.
  await CancellationScope.nonCancellable(async () => {
    if (cancelled) await rollout?.cancelRuns();
    if (!thrown) await rollout?.giveSlotsBack();
  });
  board.end = { ...endOf(board.status(), cancelled ? 'cancelled' : failureOf(thrown)), endedAt: now() };
  board.publish();
  const status = board.status();
  await notify(state.pinned?.settings ?? {}, rolloutEndNotice(status));
  if (cancelled) throw thrown;
  if (status.error) throw asTemporalFailure(status.error, status);
  return status;
}
