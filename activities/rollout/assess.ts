// The look at a node just before a rollout holds it.
import { setTimeout as sleep } from 'node:timers/promises';
import { blockerSummary } from '../../core/base/blocker-text.js';
import { type Blocker, sortBlockers } from '../../core/base/blockers.js';
import { HauloutError } from '../../core/base/errors.js';
import { DELETED, type RolloutTask } from '../../core/contract/rollout-task.js';
import { gateTaint } from '../../core/gate/hold.js';
import type { Cause } from '../../core/rollout/fleet.js';
import { previewBurnIn } from '../checks/preflight.js';
import { NODES } from '../clients/kubernetes/resources.js';
import { previewDrain } from '../drain/check.js';
import { type RolloutClients, findSkipCause } from './plan.js';

export interface NodeIdentity {
  node: string;
  uid: string;
}

export interface NodeAssessment {
  uid: string;
  /** `pending` is a node that can go. */
  state: 'pending' | 'blocked' | 'skipped';
  cause?: Cause;
  slow?: boolean;
}

/** Only what needs a decision blocks a node. The rest clears while it drains. */
export async function assessNode(
  lookout: RolloutClients,
  { node: name, uid }: NodeIdentity,
  task: RolloutTask,
): Promise<NodeAssessment & { blockers?: Blocker[] }> {
  const { api } = lookout;
  const { prefix, maintenance } = task;
  const node = await api.get(NODES, { name });
  if (node?.metadata.uid !== uid) return { uid, state: 'skipped', cause: DELETED };
  const skip = await findSkipCause(lookout, node, task);
  if (skip) return { uid, state: 'skipped', cause: skip };
  if (!maintenance) return { uid, state: 'pending' };
  try {
    const plans = await Promise.all([
      previewDrain(api, node, maintenance.drain, [gateTaint(prefix)]),
      previewBurnIn(api, node, { node: name, uid, prefix }, maintenance.preflight),
    ]);
    const blockers = plans.flatMap((plan) => plan.blockers);
    const lasting = sortBlockers(blockers.filter(({ needsDecision }) => needsDecision));
    const slow = blockers.some(({ type }) => type === 'DoNotEvict');
    const cause = lasting[0] && {
      type: lasting[0].type,
      message: blockerSummary(lasting).slice(lasting[0].type.length + 2),
    };
    return { uid, state: cause ? 'blocked' : 'pending', cause, slow, blockers };
  } catch (error) {
    if (!(error instanceof HauloutError && ['NodeNotFound', 'NodeReplaced'].includes(error.type))) throw error;
    return { uid, state: 'skipped', cause: DELETED };
  }
}

export async function lookAtNodes(
  lookout: RolloutClients,
  { nodes, task }: { nodes: NodeIdentity[]; task: RolloutTask },
): Promise<NodeAssessment[]> {
  const sights = await Promise.all(nodes.map((node) => assessNode(lookout, node, task)));
  return sights.map(({ blockers, ...sight }) => sight);
}

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;
const BETWEEN_NODES_MS = 100;
const NEWS_AT_ONCE = 20;

/** Looks at blocked nodes in turn, ever more rarely, until one is blocked no longer or by something else. */
export async function awaitUnblocked(
  lookout: RolloutClients,
  { nodes, task }: { nodes: (NodeIdentity & { type?: string })[]; task: RolloutTask },
): Promise<NodeAssessment[]> {
  const { signal } = lookout.api;
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.2, LONGEST_PAUSE_MS)) {
    await sleep(pause, undefined, { signal });
    const changed: NodeAssessment[] = [];
    for (const node of nodes) {
      const { blockers, ...sight } = await assessNode(lookout, node, task);
      if (sight.state !== 'blocked' || sight.cause?.type !== node.type) changed.push(sight);
      // A look at the next waits for this pause, so that a thousand blocked nodes are no storm of requests.
      await sleep(BETWEEN_NODES_MS, undefined, { signal });
      if (changed.length >= NEWS_AT_ONCE) break;
    }
    if (changed.length > 0) return changed;
  }
}
