import { continueAsNew } from '@temporalio/workflow';
import type { RolloutStatus } from '../core/rollout/status.js';
import { Rollout } from './rollout/rollout.js';
import type { RolloutState } from './rollout/state.js';
import { historyIsFull, runWorkflow } from './runtime/workflow.js';

const MAX_HISTORY_EVENTS = 2000;

/** Starts a run on each node of a fleet, a few at a time and within the cluster's budget. */
export function rolloutNodes(input?: unknown, carriedOver?: RolloutState): Promise<RolloutStatus> {
  const rollout = new Rollout(carriedOver);
  return runWorkflow(
    async () => {
      const scheduler = await rollout.plan(input);
      scheduler.followRunsInFlight();
      while (!historyIsFull(MAX_HISTORY_EVENTS)) {
        rollout.wakeUp.reset();
        await scheduler.dropDeletedNodes();
        const nextSkipInMs = scheduler.skipLongBlockedNodes();
        if (scheduler.isFinished) return;
        const granted = scheduler.requestSlots();
        rollout.status.publish();
        const nextNoticeInMs = await rollout.sendDueNotices();
        if (granted.length > 0) await scheduler.checkAndStart(granted);
        else await rollout.wakeUp.wait(Math.min(nextSkipInMs, nextNoticeInMs));
      }
      await continueAsNew<typeof rolloutNodes>(input, rollout.compactState());
    },
    ({ failure }) => rollout.end(failure),
  );
}
