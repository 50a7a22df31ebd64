import { durationMs } from '../../core/input/duration.js';
import { Pacing } from '../../core/notify/pacing.js';
import { NOTIFY_DEFAULTS } from '../../core/notify/settings.js';
import { pausedNotice, troubleNotice, troublesOf } from '../../core/rollout/news.js';
import type { RolloutSummary } from '../../core/rollout/status.js';
import { notify } from '../notify.js';
import type { RolloutState } from './state.js';

/** Tells of a rollout's pauses and blockers. */
export class RolloutHerald {
  private pacing?: Pacing;

  constructor(private readonly state: RolloutState) {}

  /** Gives the time until it has more to tell, if nothing changes. */
  async tell(status: RolloutSummary): Promise<number> {
    const { state } = this;
    const { settings, fleet } = state.pinned ?? {};
    if (!settings?.notify || !fleet) return Infinity;
    const turn = status.turns.at(-1);
    if (status.phase === 'paused' && turn?.at !== state.pauseTold) {
      state.pauseTold = turn?.at;
      await notify(settings, pausedNotice(status));
    }
    const troubles = troublesOf(status, fleet);
    // A wait that has ended must not use up the notice of a later one.
    if (troubles.length === 0) this.pacing = undefined;
    const pacing = (this.pacing ??= new Pacing(durationMs(settings.notify.blockedFor ?? NOTIFY_DEFAULTS.blockedFor)));
    pacing.see(troubles, Date.now());
    if (pacing.due <= Date.now()) {
      pacing.tell(Date.now());
      await notify(settings, troubleNotice(status, troubles));
    }
    return pacing.due - Date.now();
  }
}
