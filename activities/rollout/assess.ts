// Checking a node for blockers just before a rollout holds it, as `maintain --dry-run` does.
import { setTimeout as sleep } from 'node:timers/promises';
import { blockerSummary } from '../../core/base/blocker-text.js';
import { type Blocker, sortBlockers } from '../../core/base/blockers.js';
import { DELETED, type RolloutTask } from '../../core/contract/rollout-task.js';
import { gateTaint } from '../../core/gate/hold.js';
import type { Cause } from '../../core/rollout/fleet.js';
import { previewBurnIn } from '../checks/preflight.js';
import { isNodeGone, type NodeIdentity } from '../clients/kubernetes/node.js';
import { NODES } from '../clients/kubernetes/resources.js';
import { previewDrain } from '../drain/check.js';
import type { Clients } from '../runtime/context.js';
import { findSkipCause } from './plan.js';

export interface NodeAssessment {
  uid: string;
  /** `pending` means that the node can be started. */
  state: 'pending' | 'blocked' | 'skipped';
  cause?: Cause;
  /** A pod has asked not to be evicted yet, so the drain may take long. */
  slow?: boolean;
}

/** Decides whether a node can start, is blocked or is skipped. Only blockers that need a decision block it. */
export async function assessNode(
  clients: Clients,
  { node: name, uid }: NodeIdentity,
  task: RolloutTask,
): Promise<NodeAssessment & { blockers?: Blocker[] }> {
  const { api } = clients;
  const { prefix, maintenance } = task;
  const node = await api.get(NODES, { name });
  if (node?.metadata.uid !== uid) return { uid, state: 'skipped', cause: DELETED };
  const skip = await findSkipCause(clients, node, task);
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
    if (!isNodeGone(error)) throw error;
    return { uid, state: 'skipped', cause: DELETED };
  }
}

/** Assesses the nodes that a rollout is about to start. The blockers are left out, to keep the history small. */
export async function lookAtNodes(
  clients: Clients,
  { nodes, task }: { nodes: NodeIdentity[]; task: RolloutTask },
): Promise<NodeAssessment[]> {
  const assessments = await Promise.all(nodes.map((node) => assessNode(clients, node, task)));
  return assessments.map(({ blockers, ...assessment }) => assessment);
}

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;
const BETWEEN_NODES_MS = 100;
const MAX_REPORTED = 20;

/** Polls blocked nodes, with a backoff, until one is unblocked or its blocker is no longer of its `type`. */
export async function awaitUnblocked(
  clients: Clients,
  { nodes, task }: { nodes: (NodeIdentity & { type?: string })[]; task: RolloutTask },
): Promise<NodeAssessment[]> {
  const { signal } = clients.api;
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.2, LONGEST_PAUSE_MS)) {
    await sleep(pause, undefined, { signal });
    const changed: NodeAssessment[] = [];
    for (const node of nodes) {
      const { blockers, ...assessment } = await assessNode(clients, node, task);
      if (assessment.state !== 'blocked' || assessment.cause?.type !== node.type) changed.push(assessment);
      // Paced, so that a thousand blocked nodes cause no storm of requests.
      await sleep(BETWEEN_NODES_MS, undefined, { signal });
      if (changed.length >= MAX_REPORTED) break;
    }
    if (changed.length > 0) return changed;
  }
}
