// Decides who gets a slot of the cluster's budget. A slot is the right to take one node out of service.
import type { Blocker } from '../base/blockers.js';
import { annotation } from '../base/kubernetes/annotations.js';
import { isReady, type KubeNode } from '../base/kubernetes/objects.js';
import { ownValue } from '../base/object.js';
import { listSome } from '../base/text.js';
import { ANNOTATIONS, gateKeys } from '../gate/keys.js';
import { readLock } from '../gate/lock.js';
import { triggerUser } from '../gate/stamp.js';
import { type BudgetSettings, countOf, type Limit } from './settings.js';
import { budgetSizeOf, isControlPlane, outageOf } from './usage.js';

/** A request for one node's slot. */
export interface WantedSlot {
  node: string;
  uid: string;
  /** The requester holds the node already, and only its drain waits. */
  held?: boolean;
  /** A person started the run, so only the rule for the control plane applies. */
  person?: boolean;
  /** A rollout's own limits, which apply as well as the cluster's. */
  limits?: Limit[];
  /** The requester has this slot already. */
  granted?: boolean;
}

export interface SlotRefusal {
  blocker: Blocker;
  /** For a `LabelLimit`, the label whose group is full. */
  label?: string;
}

/** `gone` is for a node that was deleted or replaced. */
export type SlotDecision = 'granted' | 'gone' | SlotRefusal;

/** The parts of the settings that decide who gets a slot. */
export interface BudgetRules {
  prefix: string;
  budget?: BudgetSettings;
}

const MAX_NAMED = 10;

const FIX =
  'The run goes on once one of them is back in service. "haulout node status" shows what each is waiting for.';

/** The node's group under a limit: its value of the label. The nodes without the label form one more group. */
export const groupOf = (node: KubeNode, label: string): string | undefined => ownValue(node.metadata.labels, label);

const ONE_AT_A_TIME = 'no other control-plane node may be out of service';

function blockerOf(type: string, object: string, rule: string, others: KubeNode[], prefix: string): Blocker {
  const names = others.map((node) => `${node.metadata.name} (${outageOf(node, prefix) ?? 'has a slot'})`).sort();
  const message = `${rule}, and these are: ${listSome(names, MAX_NAMED)}`;
  return { type, object, message, fix: FIX, needsDecision: false };
}

/**
 * Blocks a Ready control-plane node while another is not Ready. It applies to a node that has its slot already, since a
 * peer may have died during the drain.
 */
export function peerBlockers(node: KubeNode, nodes: KubeNode[], prefix: string): Blocker[] {
  const notReady = nodes.filter(
    (other) => other.metadata.uid !== node.metadata.uid && isControlPlane(other) && !isReady(other),
  );
  return isReady(node) && notReady.length > 0
    ? [blockerOf('ControlPlane', node.metadata.name, ONE_AT_A_TIME, notReady, prefix)]
    : [];
}

/** Whether a trigger's run holds the node and is still checking it. Such a run queues before it moves a pod. */
function willQueue(node: KubeNode, prefix: string): boolean {
  const byTrigger = annotation(node, gateKeys(prefix).held)?.startsWith(triggerUser('')) ?? false;
  return (
    byTrigger && outageOf(node, prefix) === 'held' && readLock(node) !== null && !annotation(node, ANNOTATIONS.token)
  );
}

/** Refuses where the node's group is full. `others` are the nodes that count as out of service. */
function checkLimit(
  limit: Limit,
  node: KubeNode,
  nodes: KubeNode[],
  others: KubeNode[],
  prefix: string,
): SlotRefusal | undefined {
  const { label } = limit;
  const value = groupOf(node, label);
  const inGroup = (other: KubeNode): boolean => groupOf(other, label) === value;
  const most = countOf(limit.maxUnavailable, nodes.filter(inGroup).length);
  const neighbours = others.filter(inGroup);
  if (neighbours.length < most) return undefined;
  const group = value === undefined ? `!${label}` : `${label}=${value}`;
  const rule = `${most} of these nodes may be out of service`;
  return { label, blocker: blockerOf('LabelLimit', group, rule, neighbours, prefix) };
}

/** Decides each request in the queue, in order. Each grant counts against the requests after it. */
export function decideSlots(nodes: KubeNode[], queue: WantedSlot[], { prefix, budget }: BudgetRules): SlotDecision[] {
  const byUid = new Map(nodes.map((node) => [node.metadata.uid, node]));
  const withSlot = new Set(queue.filter(({ granted }) => granted).map(({ uid }) => uid));
  const queued = new Set(queue.filter(({ held, granted }) => held && !granted).map(({ uid }) => uid));
  const outOfService = new Set(nodes.filter((node) => withSlot.has(node.metadata.uid) || outageOf(node, prefix)));
  const isQueued = (node: KubeNode): boolean =>
    !withSlot.has(node.metadata.uid) && isReady(node) && (queued.has(node.metadata.uid) || willQueue(node, prefix));

  const findRefusal = (request: WantedSlot, node: KubeNode): SlotRefusal | undefined => {
    if (request.granted || !isReady(node)) return undefined;
    // Nodes that are held and queued must not keep each other waiting. They do keep healthy nodes in service.
    const others = [...outOfService].filter((other) => other !== node && !(request.held && isQueued(other)));
    const peers = others.filter(isControlPlane);
    if (isControlPlane(node) && peers.length > 0) {
      return { blocker: blockerOf('ControlPlane', request.node, ONE_AT_A_TIME, peers, prefix) };
    }
    // A node that is out of service already costs nothing more, unless it is held and queued: then it has its pods.
    if (request.person === true || (!request.held && outOfService.has(node))) return undefined;

    const size = budgetSizeOf(budget, nodes.length);
    if (others.length >= size) {
      const rule = `${size} of ${nodes.length} nodes may be out of service`;
      return { blocker: blockerOf('ClusterBudget', 'budget', rule, others, prefix) };
    }
    for (const limit of [...(budget?.limits ?? []), ...(request.limits ?? [])]) {
      const refusal = checkLimit(limit, node, nodes, others, prefix);
      if (refusal) return refusal;
    }
    return undefined;
  };

  return queue.map((request) => {
    const node = byUid.get(request.uid);
    if (!node) return 'gone';
    const refusal = findRefusal(request, node);
    if (refusal) return refusal;
    withSlot.add(request.uid);
    outOfService.add(node);
    return 'granted';
  });
}
