import type { Claim } from '../../../core/gate/lock.js';
import { type Blocker, groupBlockers } from '../../../core/run/blockers.js';
import type { Api } from '../api.js';
import { postEvent } from '../events.js';

/** One Event a run for each type of blocker that needs a person. */
export async function announceBlockers(api: Api, claim: Claim, blockers: Blocker[]): Promise<void> {
  const waiting = blockers.filter(({ needsDecision }) => needsDecision);
  for (const { type, shown, more } of groupBlockers(waiting, 1)) {
    const first = shown.map(({ object, message }) => `${object}: ${message}`).join();
    const message = `${type} ${first}${more > 0 ? ` (and ${more} more)` : ''}`;
    await postEvent(api, claim, { reason: 'DrainBlocked', message, warning: true, key: `${claim.run.runId} ${type}` });
  }
}
