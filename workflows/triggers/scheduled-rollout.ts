import { workflowInfo } from '@temporalio/workflow';
import { validate } from '../../core/base/input/validate.js';
import { scheduledInput } from '../../core/triggers/schedules.js';
import { notify } from '../notify.js';
import { now } from '../run/board.js';
import { seeThrough } from './child.js';
import { ask, readably } from './frame.js';

const REFUSALS = ['InvalidInput', 'InvalidSettings', 'NodeNotFound', 'WrongCluster'];

export interface TurnResult {
  message: string;
  /** The workflow ID of its rollout. */
  rollout?: string;
  /** When the Schedule last started a rollout. Temporal hands this to the next turn, for the cool-down. */
  lastStartedAt?: string;
}

/** One turn of a trigger's Schedule. It lasts as long as its rollout, so that Temporal skips the turns meanwhile. */
export function scheduledRollout(raw?: unknown): Promise<TurnResult> {
  return readably(async () => {
    const { trigger, cluster } = validate(scheduledInput, raw ?? {}, 'The input');
    const { lastResult, originalExecutionRunId } = workflowInfo();
    const { lastStartedAt } = (lastResult ?? {}) as Partial<TurnResult>;
    const { turn, settings } = await ask('Look at the settings', (a, run) =>
      a.planScheduled({ trigger, cluster, lastStartedAt, run }),
    );
    if ('skipped' in turn) {
      const title = `The trigger ${trigger} skipped a scheduled rollout.`;
      if (turn.alarming) await notify(settings, { event: 'warning', title, details: [turn.skipped] });
      return { message: `${title} ${turn.skipped}`, lastStartedAt };
    }
    const rollout = `rolloutNodes-${trigger}-${originalExecutionRunId.slice(-8)}`;
    const startedAt = now();
    const { failure } = await seeThrough('rolloutNodes', rollout, [{ ...turn.input, cluster }]);
    const message = `${rollout} ended${failure ? ` as ${failure.type}: ${failure.message}` : '.'}`;
    // A rollout that is refused at its start has no settings yet, and so tells nobody.
    if (failure && REFUSALS.includes(failure.type)) {
      const title = `The scheduled rollout of the trigger ${trigger} could not begin.`;
      await notify(settings, { event: 'failed', title, error: failure.type, details: [failure.message] });
    }
    return { message, rollout, lastStartedAt: startedAt };
  });
}
