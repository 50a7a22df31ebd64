import { type Blocker, groupBlockers } from '../../core/base/blockers.js';
import type { Fence } from '../../core/gate/lock.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { postEvent } from '../clients/kubernetes/events.js';

/** Posts an Event for each type of blocker that needs a person, once in a run. */
export async function announceBlockers(api: KubernetesApi, fence: Fence, blockers: Blocker[]): Promise<void> {
  const waiting = blockers.filter(({ needsDecision }) => needsDecision);
  for (const { type, shown, more } of groupBlockers(waiting, 1)) {
    const first = shown.map(({ object, message }) => `${object}: ${message}`).join();
    const message = `${type} ${first}${more > 0 ? ` (and ${more} more)` : ''}`;
    await postEvent(api, fence, { reason: 'DrainBlocked', message, warning: true, key: `${fence.run.runId} ${type}` });
  }
}
