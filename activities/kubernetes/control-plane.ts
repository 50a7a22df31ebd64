import { peerBlockers } from '../../core/budget/grant.js';
import { isControlPlane } from '../../core/budget/usage.js';
import { type Claim, currentNode } from '../../core/gate/lock.js';
import type { Pass, Report } from '../../core/run/pass.js';
import type { Api } from './api.js';
import { watchNode } from './node.js';
import { watchForNews } from './pass.js';
import { ALL_NODES } from './shared.js';
import { Watches } from './watches.js';

/** Waits until the other control-plane nodes are Ready. */
export function awaitPeers({ api }: { api: Api }, input: Claim & Pass): Promise<Report<null>> {
  return Watches.during(api, async (watches) => {
    const [node, all] = await Promise.all([watchNode(watches, input.node), watches.shared(ALL_NODES, isControlPlane)]);
    return watchForNews(watches, input, () => {
      const blockers = peerBlockers(currentNode(node(), input), all.items, input.prefix);
      return { done: blockers.length === 0, outcome: null, blockers };
    });
  });
}
