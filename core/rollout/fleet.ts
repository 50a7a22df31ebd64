// A rollout's nodes and their order. It is plain JSON, since each run hands it to the next.
import type { KubeNode } from '../base/kubernetes/objects.js';
import { compareText } from '../base/text.js';
import { groupOf } from '../budget/grant.js';
import { type BudgetSettings, countOf } from '../budget/settings.js';
import { isControlPlane, outageOf, budgetSizeOf } from '../budget/usage.js';
import { MAX_CONCURRENCY, type RolloutOptions } from './options.js';

export interface Cause {
  type: string;
  message?: string;
}

export type NodeState = 'pending' | 'blocked' | 'running' | 'done' | 'failed' | 'skipped';

export interface FleetNode {
  node: string;
  uid: string;
  state: NodeState;
  /** For each limit, the index of the node's group. */
  groups?: number[];
  controlPlane?: boolean;
  /** It has jobs that the drain would wait for. */
  slow?: boolean;
  /** Why it is blocked, failed or was skipped. */
  cause?: Cause;
  /** When its run began or its block, and when its run ended, in epoch milliseconds. */
  from?: number;
  to?: number;
}

export interface Group {
  label: string;
  /** How many of its nodes may be in flight. */
  most: number;
}

export interface Fleet {
  members: FleetNode[];
  groups: Group[];
  maxUnavailable: number;
  maxWaiting: number;
  canary: number;
  /** The most that the cluster's budget and the limits let run at once. */
  width: number;
}

/** What leaves a node in a drain. */
export interface Load {
  pods: number;
  slow: boolean;
}

export interface Candidate {
  node: KubeNode;
  load?: Load;
  skip?: Cause;
}

/** Idle nodes first. One that is down proves little as a canary, so it comes after the others. */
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

export function fleetOf(
  candidates: Candidate[],
  cluster: { nodes: KubeNode[]; prefix: string; budget?: BudgetSettings },
  options: RolloutOptions = {},
): Fleet {
  const groups: Group[] = [];
  const indexers = [...(cluster.budget?.limits ?? []), ...(options.limits ?? [])].map(({ label, maxUnavailable }) => {
    const sizes = new Map<string | undefined, number>();
    for (const value of cluster.nodes.map((node) => groupOf(node, label)))
      sizes.set(value, (sizes.get(value) ?? 0) + 1);
    const indexes = new Map<string | undefined, number>();
    return (node: KubeNode): number => {
      const value = groupOf(node, label);
      const most = countOf(maxUnavailable, sizes.get(value) ?? 0);
      const index = indexes.get(value) ?? groups.push({ label, most }) - 1;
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
  const room = indexers.map((_, limit) =>
    [...new Set(members.map((member) => member.groups?.[limit] ?? 0))].reduce(
      (sum, index) => sum + (groups[index]?.most ?? 0),
      0,
    ),
  );
  return {
    members,
    groups,
    maxUnavailable,
    canary: options.canary ?? 1,
    maxWaiting: countOf(options.maxWaiting ?? '50%', maxUnavailable),
    width: Math.min(maxUnavailable, budgetSizeOf(cluster.budget, cluster.nodes.length), ...room),
  };
}

const MESSAGE_LENGTH = 500;
const MESSAGES = 300;

/** Keeps a fleet within one payload of Temporal's: past a number of nodes, a cause is only its type. */
export function compact({ members }: Fleet): void {
  const told = members.filter(({ cause }) => cause?.message !== undefined);
  const rank = ({ state, cause }: FleetNode): number => Number(state !== 'failed') + Number(cause?.type === 'UpToDate');
  for (const [index, member] of told.sort((a, b) => rank(a) - rank(b)).entries()) {
    const { type = '', message = '' } = member.cause ?? {};
    member.cause = index < MESSAGES ? { type, message: message.slice(0, MESSAGE_LENGTH) } : { type };
  }
}

export const inState = ({ members }: Pick<Fleet, 'members'>, ...states: NodeState[]): FleetNode[] =>
  members.filter(({ state }) => states.includes(state));
