import { HauloutError } from '../errors.js';
import type { KubeNode } from '../kubernetes/objects.js';
import { annotation, combine, jsonAnnotation, type NodeChange, sameNode, type Target } from './change.js';
import { OWN } from './keys.js';
import { describeHold, type Hold, readGate, sameHold } from './state.js';

export interface RunRef {
  /** The ID of the Temporal namespace, which tells deployments apart whatever address they are reached by. */
  temporal: string;
  workflowId: string;
  runId: string;
}

/** What a run pinned at its start, and carries into every activity. */
export interface Claim extends Target {
  /** The UID of kube-system. */
  cluster: string;
  run: RunRef;
  /** The hold that the run relies on; null for a run that needs none. */
  hold: Hold | null;
  /** The number of the run's latest write. */
  step: number;
}

/** A value that cannot be read names a run of no Temporal that we know, and so counts as busy. */
export function readRun(node: KubeNode, key: typeof OWN.lock | typeof OWN.lastRun): RunRef | null {
  const raw = annotation(node, key);
  if (!raw) return null;
  const { temporal, workflowId, runId } = jsonAnnotation(node.metadata.annotations, key);
  return typeof temporal === 'string' && typeof workflowId === 'string' && typeof runId === 'string'
    ? { temporal, workflowId, runId }
    : { temporal: 'unknown', workflowId: raw, runId: 'unknown' };
}

export const readLock = (node: KubeNode): RunRef | null => readRun(node, OWN.lock);

export function readStep(node: KubeNode): number {
  const step = Number(annotation(node, OWN.step));
  return Number.isSafeInteger(step) ? step : 0;
}

export const holdsLock = (node: KubeNode, claim: Claim): boolean => readLock(node)?.runId === claim.run.runId;

export const UNLOCK: NodeChange = { annotations: { [OWN.lock]: null, [OWN.token]: null } };

export const stepChange = (claim: Claim): NodeChange => ({ annotations: { [OWN.step]: String(claim.step) } });

/** The node, provided that it is still the run's to change. */
export function ownedNode(found: KubeNode | undefined, claim: Claim): KubeNode {
  const node = sameNode(found, claim);
  if (!holdsLock(node, claim)) {
    throw new HauloutError('LockLost', `The run's lock on ${claim.node} was removed, so the run stopped.`);
  }
  if (!claim.hold) return node;
  const { hold, taints } = readGate(node, claim.prefix);
  if (hold && !sameHold(hold, claim.hold)) {
    throw new HauloutError('HeldMeanwhile', `${claim.node} was held again by ${describeHold(hold)}. That hold stays.`);
  }
  if (!hold || !taints.some(({ effect }) => effect === 'NoSchedule')) {
    throw new HauloutError('HoldLost', `Someone lifted the run's hold on ${claim.node}.`);
  }
  return node;
}

/** As `ownedNode`, for an activity that must also stop once its run has made a later write. */
export function currentNode(found: KubeNode | undefined, claim: Claim): KubeNode {
  const node = ownedNode(found, claim);
  if (readStep(node) > claim.step) throw new HauloutError('StaleStep', `The run on ${claim.node} has moved on.`);
  return node;
}

/** One numbered write of a run. It does nothing where it, or a later one, has landed. */
export function decideStep(
  node: KubeNode,
  claim: Claim,
  decide: (node: KubeNode) => NodeChange | undefined,
): NodeChange | undefined {
  if (holdsLock(node, claim) && readStep(node) >= claim.step) return undefined;
  return combine(decide(ownedNode(node, claim)), stepChange(claim));
}
