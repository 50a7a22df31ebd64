// Who gets a slot. A slot is the right to take one node out of service.
import type { Blocker } from '../base/blockers.js';
import { annotation } from '../base/kubernetes/annotations.js';
import { isReady, type KubeNode } from '../base/kubernetes/objects.js';
import { compareText, listSome } from '../base/text.js';
import { ANNOTATIONS, gateKeys } from '../gate/keys.js';
import { readLock } from '../gate/lock.js';
import { triggerUser } from '../gate/stamp.js';
import { type BudgetSettings, countOf, type Limit } from './settings.js';
import { budgetSizeOf, isControlPlane, outageOf } from './usage.js';

export interface WantedSlot {
  node: string;
  uid: string;
  /** The asker has held the node already, and only its drain waits. */
  held?: boolean;
  /** A person asks, so only the rule for the control plane applies. */
  person?: boolean;
  /** Beside the cluster's own. */
  limits?: Limit[];
  granted?: boolean;
}

export interface SlotRefusal {
  blocker: Blocker;
  /** For a `LabelLimit`, the label whose group is full. */
  label?: string;
}

/** `gone` is for a node that was deleted or replaced. */
export type SlotDecision = 'granted' | 'gone' | SlotRefusal;

export interface BudgetRules {
  prefix: string;
  budget?: BudgetSettings;
}

const NAMED = 10;

const FIX =
  'The run goes on once one of them is back in service. "haulout node status" shows what each is waiting for.';

export const groupOf = (node: KubeNode, label: string): string | undefined =>
  Object.hasOwn(node.metadata.labels ?? {}, label) ? node.metadata.labels?.[label] : undefined;

/** How many nodes of this node's group may be out of service. */
function groupSize(nodes: KubeNode[], node: KubeNode, { label, maxUnavailable }: Limit): number {
  const value = groupOf(node, label);
  return countOf(maxUnavailable, nodes.filter((other) => groupOf(other, label) === value).length);
}

const ONE_AT_A_TIME = 'no other control-plane node may be out of service';

function blockerOf(type: string, object: string, rule: string, others: KubeNode[], prefix: string): Blocker {
  const names = others
    .map((node) => `${node.metadata.name} (${outageOf(node, prefix) ?? 'has a slot'})`)
    .sort(compareText);
  const message = `${rule}, and these are: ${listSome(names, NAMED)}`;
  return { type, object, message, fix: FIX, needsDecision: false };
}

/** For a control-plane node that has its slot: a peer may have died while it drained. */
export function peerBlockers(node: KubeNode, nodes: KubeNode[], prefix: string): Blocker[] {
  const dead = nodes.filter(
    (other) => other.metadata.uid !== node.metadata.uid && isControlPlane(other) && !isReady(other),
  );
  return isReady(node) && dead.length > 0
    ? [blockerOf('ControlPlane', node.metadata.name, ONE_AT_A_TIME, dead, prefix)]
    : [];
}

/** A trigger's run has held it and is still checking it, so it will queue before it moves a pod. */
function willQueue(node: KubeNode, prefix: string): boolean {
  const byTrigger = annotation(node, gateKeys(prefix).held)?.startsWith(triggerUser('')) ?? false;
  return (
    byTrigger && outageOf(node, prefix) === 'held' && readLock(node) !== null && !annotation(node, ANNOTATIONS.token)
  );
}

/** One ruling for each want, which come in the order in which they were asked. */
export function decideSlots(nodes: KubeNode[], wants: WantedSlot[], { prefix, budget }: BudgetRules): SlotDecision[] {
  const byUid = new Map(nodes.map((node) => [node.metadata.uid, node]));
  const taken = new Set(wants.filter(({ granted }) => granted).map(({ uid }) => uid));
  const queued = new Set(wants.filter(({ held, granted }) => held && !granted).map(({ uid }) => uid));
  const out = new Set(nodes.filter((node) => taken.has(node.metadata.uid) || outageOf(node, prefix)));

  const isQueued = (node: KubeNode): boolean =>
    !taken.has(node.metadata.uid) && isReady(node) && (queued.has(node.metadata.uid) || willQueue(node, prefix));

  const refuse = (type: string, object: string, rule: string, others: KubeNode[]): SlotRefusal => ({
    blocker: blockerOf(type, object, rule, others, prefix),
  });

  const rule = (want: WantedSlot): SlotDecision => {
    const node = byUid.get(want.uid);
    if (!node) return 'gone';
    if (want.granted || !isReady(node)) return 'granted';
    // Nodes that are held and queued must not keep each other waiting. They do keep healthy nodes in service.
    const others = [...out].filter((other) => other !== node && !(want.held && isQueued(other)));

    const peers = others.filter(isControlPlane);
    if (isControlPlane(node) && peers.length > 0) return refuse('ControlPlane', want.node, ONE_AT_A_TIME, peers);
    // A queued node still has its pods, whoever has cordoned it or has a slot for it since.
    if (want.person === true || (!want.held && out.has(node))) return 'granted';

    const size = budgetSizeOf(budget, nodes.length);
    if (others.length >= size) {
      return refuse('ClusterBudget', 'budget', `${size} of ${nodes.length} nodes may be out of service`, others);
    }
    for (const limit of [...(budget?.limits ?? []), ...(want.limits ?? [])]) {
      const { label } = limit;
      const value = groupOf(node, label);
      const neighbours = others.filter((other) => groupOf(other, label) === value);
      const most = groupSize(nodes, node, limit);
      if (neighbours.length < most) continue;
      const group = value === undefined ? `!${label}` : `${label}=${value}`;
      return { label, ...refuse('LabelLimit', group, `${most} of these nodes may be out of service`, neighbours) };
    }
    return 'granted';
  };

  return wants.map((want) => {
    const ruling = rule(want);
    const node = byUid.get(want.uid);
    if (ruling === 'granted' && node) {
      taken.add(want.uid);
      out.add(node);
    }
    return ruling;
  });
}
