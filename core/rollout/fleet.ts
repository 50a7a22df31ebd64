// The fleet is a rollout's nodes, in order, with their states and limits. It is plain JSON, since it is passed on at
// each continue-as-new.
import { countEach } from '../base/count.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import { compareText } from '../base/text.js';
import { groupOf } from '../budget/grant.js';
import { type BudgetSettings, countOf } from '../budget/settings.js';
import { budgetSizeOf, isControlPlane, outageOf } from '../budget/usage.js';
import { MAX_CONCURRENCY, type RolloutOptions } from './options.js';

/** Why a node is blocked, failed or was skipped. Unlike a `Failure` it may lack its message, which `compact` drops. */
export interface Cause {
  type: string;
  message?: string;
}

export type NodeState = 'pending' | 'blocked' | 'running' | 'done' | 'failed' | 'skipped';

export interface FleetNode {
  node: string;
  uid: string;
  state: NodeState;
  /** For each limit, the index of the node's group in the fleet's `groups`. */
  groups?: number[];
  controlPlane?: boolean;
  /** It has jobs that the drain would wait for. */
  slow?: boolean;
  /** Why it is blocked, failed or was skipped. */
  cause?: Cause;
  /** When its run began or it became blocked, in epoch milliseconds. */
  from?: number;
  /** When its run ended. */
  to?: number;
}

/** The nodes that share one value of a limit's label, such as a zone. */
interface Group {
  label: string;
  /** How many of its nodes may be in flight. */
  most: number;
}

export interface Fleet {
  /** The nodes, in their planned order. */
  members: FleetNode[];
  groups: Group[];
  maxUnavailable: number;
  /** How many of the nodes in flight may be `slow`. */
  maxWaiting: number;
  canary: number;
  /** The most that the cluster's budget and the limits let run at once. */
  width: number;
}

/** What a drain would move off a node: how many pods, and whether it would wait for any to finish. */
export interface Load {
  pods: number;
  slow: boolean;
}

/** A node that the rollout selected. `skip` says why it is left out. */
export interface Candidate {
  node: KubeNode;
  load?: Load;
  skip?: Cause;
}

/**
 * Orders the nodes: the least loaded first, and the control plane last. One that is out of service proves little as a
 * canary, so it comes after those in service.
 */
function inOrder(candidates: Candidate[], prefix: string): Candidate[] {
  const rank = ({ node, load }: Candidate): number =>
    4 * Number(isControlPlane(node)) + 2 * Number(outageOf(node, prefix) !== undefined) + Number(load?.slow ?? false);
  return candidates.toSorted(
    (a, b) =>
      rank(a) - rank(b) ||
      (a.load?.pods ?? 0) - (b.load?.pods ?? 0) ||
      compareText(a.node.metadata.name, b.node.metadata.name),
  );
}

/** Orders the candidates, and turns the rollout's options and the budget into numbers of nodes. */
export function fleetOf(
  candidates: Candidate[],
  cluster: { nodes: KubeNode[]; prefix: string; budget?: BudgetSettings },
  options: RolloutOptions = {},
): Fleet {
  const groups: Group[] = [];
  // For each limit, a function that gives the index of a node's group, and adds the group when it is new.
  const indexers = [...(cluster.budget?.limits ?? []), ...(options.limits ?? [])].map(({ label, maxUnavailable }) => {
    const sizes = countEach(cluster.nodes.map((node) => groupOf(node, label)));
    const indexes = new Map<string | undefined, number>();
    return (node: KubeNode): number => {
      const value = groupOf(node, label);
      const most = countOf(maxUnavailable, sizes.get(value) ?? 0);
      const index = indexes.get(value) ?? groups.length;
      if (index === groups.length) groups.push({ label, most });
      indexes.set(value, index);
      return index;
    };
  });
  const members = inOrder(candidates, cluster.prefix).map(({ node, load, skip }): FleetNode => ({
    node: node.metadata.name,
    uid: node.metadata.uid,
    state: skip ? 'skipped' : 'pending',
    cause: skip,
    ...(indexers.length > 0 && { groups: indexers.map((indexOf) => indexOf(node)) }),
    ...(isControlPlane(node) && { controlPlane: true }),
    ...(load?.slow && { slow: true }),
  }));
  const maxUnavailable = Math.min(countOf(options.maxUnavailable ?? 1, members.length), MAX_CONCURRENCY);
  // For each limit, how many nodes its groups together let run at once.
  const room = indexers.map((_, limit) => {
    const used = new Set(members.map((entry) => entry.groups?.[limit] ?? 0));
    return [...used].reduce((sum, index) => sum + (groups[index]?.most ?? 0), 0);
  });
  return {
    members,
    groups,
    maxUnavailable,
    canary: options.canary ?? 1,
    maxWaiting: countOf(options.maxWaiting ?? '50%', maxUnavailable),
    width: Math.min(maxUnavailable, budgetSizeOf(cluster.budget, cluster.nodes.length), ...room),
  };
}

const MAX_MESSAGE_LENGTH = 500;
const MAX_MESSAGES = 300;

/** Shortens the causes in place, to keep a fleet within one Temporal payload. Failures keep their messages first. */
export function shortenCauses({ members }: Fleet): void {
  const withMessage = members.filter(({ cause }) => cause?.message !== undefined);
  const rank = ({ state, cause }: FleetNode): number => Number(state !== 'failed') + Number(cause?.type === 'UpToDate');
  for (const [index, entry] of withMessage.sort((a, b) => rank(a) - rank(b)).entries()) {
    const { type = '', message = '' } = entry.cause ?? {};
    entry.cause = index < MAX_MESSAGES ? { type, message: message.slice(0, MAX_MESSAGE_LENGTH) } : { type };
  }
}

export const inState = ({ members }: Pick<Fleet, 'members'>, ...states: NodeState[]): FleetNode[] =>
  members.filter(({ state }) => states.includes(state));
