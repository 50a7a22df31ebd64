// A run's first write and its last: taking the node, and letting go of it.
import { HauloutError } from '../errors.js';
import type { KubeNode } from '../kubernetes/objects.js';
import type { Blocker } from '../run/blockers.js';
import { type Digest, digestChange } from '../run/digest.js';
import { combine, type NodeChange } from './change.js';
import { backInService, cordon, uncordonOwn } from './cordon.js';
import { holdChange } from './hold.js';
import { gateKeys, OWN } from './keys.js';
import { type Claim, holdsLock, readLock, readStep, type RunRef, stepChange, UNLOCK } from './lock.js';
import { protect, unprotect } from './protection.js';
import { gateChange } from './release.js';
import { NOBODY, splitStamp } from './stamp.js';
import { describeHold, type GateState, type Hold, readGate, sameHold } from './state.js';

export interface Acquisition extends Claim {
  by: string;
  /** Whether a hold under another name may be replaced or adopted. */
  takeOver: boolean;
  /** The hold as the run found it. */
  foundHold: Hold | null;
  /** Refuse a node that has no gate taint. */
  mustBeHeld: boolean;
}

interface Asker {
  by?: string;
  takeOver?: boolean;
}

const mayTake = (hold: Hold, { by = NOBODY, takeOver = false }: Asker): boolean =>
  takeOver || (by !== NOBODY && splitStamp(hold.stamp).by === by);

/** What would refuse a run at its start, as far as the Node alone shows. `holder` is for a run that holds. */
export function startBlockers(node: KubeNode, prefix: string, holder?: Asker): Blocker[] {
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

function busy(node: string, lock: RunRef, temporal: string): HauloutError {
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
  if (lock && !lockIsFree) throw busy(wanted.node, lock, wanted.run.temporal);
  if (readStep(node) >= wanted.step) {
    throw new HauloutError('NodeBusy', `Another run changed ${wanted.node} as this one started. Nothing was changed.`);
  }
  const run = JSON.stringify(wanted.run);
  return combine(wanted.hold ? takeHold(node, wanted, wanted.hold) : undefined, protect(node), stepChange(wanted), {
    annotations: { [OWN.lock]: run, [OWN.lastRun]: run, [OWN.token]: null },
  });
}

/** Frees the lock and leaves the run's digest. Protection from autoscalers stays for as long as the node is held. */
export function decideLetGo(node: KubeNode, claim: Claim & { digest?: Digest }): NodeChange | undefined {
  if (!holdsLock(node, claim)) return undefined;
  const held = readGate(node, claim.prefix).taints.length > 0;
  return combine(
    held ? undefined : unprotect(node),
    UNLOCK,
    stepChange(claim),
    claim.digest && digestChange(claim.digest),
  );
}

/** Puts the gate and the cordon back as the run found them. It claims no verification. */
export function restore(node: KubeNode, claim: Claim, found: GateState): NodeChange {
  const service = found.ownCordon ? { ...cordon(node), ...backInService(node) } : uncordonOwn(node);
  if (!claim.hold) return service;
  const remaining = { ...node, spec: { ...node.spec, taints: service.taints ?? node.spec?.taints } };
  return combine(service, gateChange(remaining, claim.prefix, found));
}

/** For when Temporal is down: frees the lock and removes the run's own cordon. The hold stays. */
export function decideBreakLock(node: KubeNode, prefix: string, lock: RunRef): NodeChange | undefined {
  const current = readLock(node);
  if (!current) return undefined;
  if (current.runId !== lock.runId) throw busy(node.metadata.name, current, current.temporal);
  const held = readGate(node, prefix).taints.length > 0;
  return combine(held ? undefined : unprotect(node), uncordonOwn(node), UNLOCK);
}
