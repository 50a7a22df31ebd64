import type { RolloutStart } from '../../activities/rollout/plan.js';
import type { Blocker } from '../../core/base/blockers.js';
import type { SlotState } from '../../core/rollout/slots.js';
import type { RolloutStatus } from '../../core/rollout/status.js';

/** All that a rollout knows. Each run hands it to the next, so it is plain JSON. */
export interface RolloutState extends Pick<RolloutStatus, 'startedAt' | 'turns' | 'ignored'> {
  pinned?: RolloutStart;
  /** Why it is paused. */
  paused?: string;
  /** When the pause began that receivers have heard of. */
  pauseTold?: string;
  stopped?: boolean;
  /** Since the start or the last `resume`. */
  failures: number;
  brakes: Blocker[];
  /** When each blocker that shows was first seen. */
  since: Record<string, string>;
  slots: SlotState;
}

export const firstState = (startedAt: string): RolloutState => ({
  startedAt,
  turns: [],
  ignored: [],
  failures: 0,
  brakes: [],
  since: {},
  slots: { version: 0, asked: {}, granted: [], refused: [], unattended: [] },
});
