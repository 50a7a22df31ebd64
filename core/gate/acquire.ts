// A run's first write and its last: taking the node, and letting go of it.
import type { Blocker } from '../base/blockers.js';
import { HauloutError } from '../base/errors.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import { combineChanges, type NodeChange } from './change.js';
import { holdChange } from './hold.js';
import { ANNOTATIONS, gateKeys } from './keys.js';
import { type Fence, holdsLock, readLock, readStep, type RunRef, stepChange } from './lock.js';
import { disableScaleDown } from './protection.js';
import { splitStamp, UNKNOWN_USER } from './stamp.js';
import { describeHold, type Hold, readGate, sameHold } from './state.js';

export interface Acquisition extends Fence {
  by: string;
  /** Whether a hold under another name may be replaced or adopted. */
  takeOver: boolean;
  /** The hold as the run found it. */
  foundHold: Hold | null;
  /** Refuse a node that has no gate taint. */
  mustBeHeld: boolean;
}

interface Requester {
  by?: string;
  takeOver?: boolean;
}

const mayTake = (hold: Hold, { by = UNKNOWN_USER, takeOver = false }: Requester): boolean =>
  takeOver || (by !== UNKNOWN_USER && splitStamp(hold.stamp).by === by);

/** What would refuse a run at its start, as far as the Node alone shows. `holder` is for a run that holds. */
export function startBlockers(node: KubeNode, prefix: string, holder?: Requester): Blocker[] {
  const object = node.metadata.name;
  const { hold } = readGate(node, prefix);
  const lock = readLock(node);
  const blockers: Blocker[] = [];
  if (holder && hold && !mayTake(hold, holder)) {
    const message = `it is already held by ${describeHold(hold)}`;
    blockers.push({ type: 'AlreadyHeld', object, message, fix: 'Ask them, or set takeOver.', needsDecision: true });
  }
  if (lock) {
    const fix = 'If that run is still open, wait for it or cancel it.';
    blockers.push({
      type: 'NodeBusy',
      object,
      message: `the run ${lock.workflowId} has its lock`,
      fix,
      needsDecision: false,
    });
  }
  return blockers;
}

export function nodeBusy(node: string, lock: RunRef, temporal: string): HauloutError {
  const where = lock.temporal === temporal ? '' : ` of another Temporal (${lock.temporal})`;
  return new HauloutError(
    'NodeBusy',
    `${node} is busy: the run ${lock.workflowId} (${lock.runId})${where} owns it. Nothing was changed.`,
  );
}

function takeHold(node: KubeNode, wanted: Acquisition, ours: Hold): NodeChange {
  const { hold, taints } = readGate(node, wanted.prefix);
  if (wanted.mustBeHeld && taints.length === 0) {
    const taint = gateKeys(wanted.prefix).taint;
    throw new HauloutError('NotHeld', `${wanted.node} is not held: it has no ${taint} taint. Nothing was changed.`);
  }
  if (hold && !mayTake(hold, wanted)) {
    throw new HauloutError(
      'AlreadyHeld',
      `${wanted.node} is already held by ${describeHold(hold)}. Nothing was changed. To go on anyway, set takeOver.`,
    );
  }
  if (hold && !sameHold(hold, wanted.foundHold)) {
    throw new HauloutError(
      'HeldMeanwhile',
      `${wanted.node} was just held by ${describeHold(hold)}. Nothing was changed.`,
    );
  }
  return holdChange(node, wanted.prefix, ours);
}

/** Locks, holds and protects in one write. `lockIsFree` tells that the run in the lock is known to have closed. */
export function decideAcquire(node: KubeNode, wanted: Acquisition, lockIsFree: boolean): NodeChange | undefined {
  if (holdsLock(node, wanted)) return undefined;
  const lock = readLock(node);
  if (lock && !lockIsFree) throw nodeBusy(wanted.node, lock, wanted.run.temporal);
  if (readStep(node) >= wanted.step) {
    throw new HauloutError('NodeBusy', `Another run changed ${wanted.node} as this one started. Nothing was changed.`);
  }
  const run = JSON.stringify(wanted.run);
  return combineChanges(
    wanted.hold ? takeHold(node, wanted, wanted.hold) : undefined,
    disableScaleDown(node),
    stepChange(wanted),
    {
      annotations: { [ANNOTATIONS.lock]: run, [ANNOTATIONS.lastRun]: run, [ANNOTATIONS.token]: null },
    },
  );
}
