import { HauloutError } from '../base/errors.js';
import { annotation, jsonAnnotation } from '../base/kubernetes/annotations.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import { combineChanges, type NodeChange, type NodeRef, requireSameNode } from './change.js';
import { ANNOTATIONS } from './keys.js';
import { describeHold, type Hold, readGate, sameHold } from './state.js';

export interface RunRef {
  /** The ID of the Temporal namespace, which tells deployments apart whatever address they are reached by. */
  temporal: string;
  workflowId: string;
  runId: string;
}

/** What a run pinned at its start, and carries into every activity. */
export interface Fence extends NodeRef {
  /** The UID of kube-system. */
  cluster: string;
  run: RunRef;
  /** The hold that the run relies on; null for a run that needs none. */
  hold: Hold | null;
  /** The number of the run's latest write. */
  step: number;
}

/** A value that cannot be read names a run of no Temporal that we know, and so counts as busy. */
export function readRun(node: KubeNode, key: typeof ANNOTATIONS.lock | typeof ANNOTATIONS.lastRun): RunRef | null {
  const raw = annotation(node, key);
  if (!raw) return null;
  const { temporal, workflowId, runId } = jsonAnnotation(node.metadata.annotations, key);
  return typeof temporal === 'string' && typeof workflowId === 'string' && typeof runId === 'string'
    ? { temporal, workflowId, runId }
    : { temporal: 'unknown', workflowId: raw, runId: 'unknown' };
}

export const readLock = (node: KubeNode): RunRef | null => readRun(node, ANNOTATIONS.lock);

export function readStep(node: KubeNode): number {
  const step = Number(annotation(node, ANNOTATIONS.step));
  return Number.isSafeInteger(step) ? step : 0;
}

export const holdsLock = (node: KubeNode, fence: Fence): boolean => readLock(node)?.runId === fence.run.runId;

export const UNLOCK: NodeChange = { annotations: { [ANNOTATIONS.lock]: null, [ANNOTATIONS.token]: null } };

export const stepChange = (fence: Fence): NodeChange => ({ annotations: { [ANNOTATIONS.step]: String(fence.step) } });

/** The node, provided that it is still the run's to change. */
export function requireOwnedNode(found: KubeNode | undefined, fence: Fence): KubeNode {
  const node = requireSameNode(found, fence);
  if (!holdsLock(node, fence)) {
    throw new HauloutError('LockLost', `The run's lock on ${fence.node} was removed, so the run stopped.`);
  }
  if (!fence.hold) return node;
  const { hold, taints } = readGate(node, fence.prefix);
  if (hold && !sameHold(hold, fence.hold)) {
    throw new HauloutError('HeldMeanwhile', `${fence.node} was held again by ${describeHold(hold)}. That hold stays.`);
  }
  if (!hold || !taints.some(({ effect }) => effect === 'NoSchedule')) {
    throw new HauloutError('HoldLost', `Someone lifted the run's hold on ${fence.node}.`);
  }
  return node;
}

/** As `ownedNode`, for an activity that must also stop once its run has made a later write. */
export function requireCurrentNode(found: KubeNode | undefined, fence: Fence): KubeNode {
  const node = requireOwnedNode(found, fence);
  if (readStep(node) > fence.step) throw new HauloutError('StaleStep', `The run on ${fence.node} has moved on.`);
  return node;
}

/** One numbered write of a run. It does nothing where it, or a later one, has landed. */
export function decideFencedWrite(
  node: KubeNode,
  fence: Fence,
  decide: (node: KubeNode) => NodeChange | undefined,
): NodeChange | undefined {
  if (holdsLock(node, fence) && readStep(node) >= fence.step) return undefined;
  return combineChanges(decide(requireOwnedNode(node, fence)), stepChange(fence));
}
