import { durationMs } from '../../core/base/duration.js';
import { NoticeThrottle } from '../../core/notify/pacing.js';
import { NOTIFY_DEFAULTS } from '../../core/notify/settings.js';
import { notifiableBlockers, pausedNotice, rolloutBlockedNotice } from '../../core/rollout/notices.js';
import type { RolloutSummary } from '../../core/rollout/status.js';
import { notify } from '../notify.js';
import type { RolloutState } from './state.js';

/** Tells of a rollout's pauses and blockers. */
export class RolloutHerald {
  private pacing?: NoticeThrottle;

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
    const troubles = notifiableBlockers(status, fleet);
    // A wait that has ended must not use up the notice of a later one.
    if (troubles.length === 0) this.pacing = undefined;
    const pacing = (this.pacing ??= new NoticeThrottle(
      durationMs(settings.notify.blockedFor ?? NOTIFY_DEFAULTS.blockedFor),
    ));
    pacing.observe(troubles, Date.now());
    if (pacing.dueAt <= Date.now()) {
      pacing.markSent(Date.now());
      await notify(settings, rolloutBlockedNotice(status, troubles));
    }
    return pacing.dueAt - Date.now();
  }
}
