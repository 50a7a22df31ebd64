// The activities on a Node that a run owns. Every export is one.
import { assertUnchanged, type Baseline, baselineOf } from '../../core/checks/baseline.js';
import { readyBlockers } from '../../core/checks/readiness.js';
import type { ReadyCheck } from '../../core/checks/ready.js';
import { HauloutError } from '../../core/errors.js';
import { type Acquisition, decideAcquire, decideLetGo, restore } from '../../core/gate/acquire.js';
import { combine, type NodeChange, sameNode } from '../../core/gate/change.js';
import { cordon, outOfService, uncordonOwn } from '../../core/gate/cordon.js';
import { OWN } from '../../core/gate/keys.js';
import { type Claim, decideStep, holdsLock, ownedNode, readLock } from '../../core/gate/lock.js';
import { decideRelease, releaseResult, type ReleaseResult } from '../../core/gate/release.js';
import { describeStamp } from '../../core/gate/stamp.js';
import { describeHold, type GateState, readGate } from '../../core/gate/state.js';
import type { KubeNode } from '../../core/kubernetes/objects.js';
import type { Digest } from '../../core/run/digest.js';
import type { Pass, Report } from '../../core/run/pass.js';
import { faultsOf, type Policy } from '../../core/triggers/sight.js';
import type { ActivityContext } from '../context.js';
import type { Api } from './api.js';
import { askBootId } from './checks/kubelet.js';
import { watchDaemons } from './checks/ready.js';
import { type NodeEvent, postEvent } from './events.js';
import { changeNode, numberStep, watchNode } from './node.js';
import { watchForNews } from './pass.js';
import { NODES } from './resources.js';
import { Watches } from './watches.js';

async function step(
  api: Api,
  claim: Claim,
  decide: (node: KubeNode) => NodeChange | undefined,
  tell: (gate: GateState) => Omit<NodeEvent, 'key'> | false,
): Promise<GateState> {
  const { node } = await numberStep(api, claim, decide);
  const gate = readGate(node, claim.prefix);
  const event = tell(gate);
  if (event) await postEvent(api, claim, { ...event, key: String(claim.step) });
  return gate;
}

export async function acquireNode({ api, runs }: ActivityContext, wanted: Acquisition): Promise<void> {
  await changeNode(api, wanted, async (node) => {
    const lock = readLock(node);
    return decideAcquire(node, wanted, lock !== null && !holdsLock(node, wanted) && (await runs.hasClosed(lock)));
  });
  if (!wanted.hold) return;
  const message = `Held by ${describeHold(wanted.hold)}, for the run ${wanted.run.workflowId}`;
  await postEvent(api, wanted, { reason: 'Held', message, key: wanted.run.runId });
}

export function cordonNode({ api }: ActivityContext, claim: Claim): Promise<GateState> {
  return step(api, claim, cordon, () => ({
    reason: 'Draining',
    message: `The run ${claim.run.workflowId} drains the node`,
  }));
}

/** Also publishes the token of the burn-in that follows, and notes what its evidence will be about. */
export async function uncordonNode(
  { api }: ActivityContext,
  input: Claim & { token: string },
): Promise<{ cordoned: boolean; baseline: Baseline }> {
  const { cordoned } = await step(
    api,
    input,
    (node) => combine(uncordonOwn(node), { annotations: { [OWN.token]: input.token } }),
    (gate) => ({
      reason: 'BurningIn',
      message: `${gate.cordoned ? "Someone else's cordon stays" : 'Uncordoned'}; the node is held until its burn-in passes`,
    }),
  );
  const bootId = await askBootId(api, input.node);
  return { cordoned, baseline: baselineOf(sameNode(await api.get(NODES, { name: input.node }), input), bootId) };
}

export function markPoweredOff({ api }: ActivityContext, input: Claim & { stamp: string }): Promise<GateState> {
  const message = `Declared powered off by ${describeStamp(input.stamp)}`;
  return step(
    api,
    input,
    (node) => outOfService(node, input.stamp),
    () => ({ reason: 'PoweredOff', message, warning: true }),
  );
}

export function restoreNode(
  { api }: ActivityContext,
  input: Claim & { found: GateState; by: string },
): Promise<GateState> {
  return step(
    api,
    input,
    (node) => restore(node, input, input.found),
    () => ({ reason: 'Restored', message: `Put back as the run found it, by ${input.by}` }),
  );
}

/** Null where the node is not fit for it at this moment. The evidence is judged on the version that is written. */
export async function releaseVerified(
  { api }: ActivityContext,
  input: Claim & { stamp: string; baseline: Baseline; ready: ReadyCheck[]; policy?: Policy },
): Promise<ReleaseResult | null> {
  const { prefix, hold, stamp, baseline, ready } = input;
  const released = (node: KubeNode): boolean => readGate(node, prefix).verified === stamp;
  const { node } = await changeNode(api, input, async (current) => {
    if (released(current)) return undefined;
    const [bootId, daemons] = await Promise.all([
      baseline.witnessed ? askBootId(api, input.node) : undefined,
      Watches.during(api, (watches) => watchDaemons(watches, input)),
    ]);
    return decideStep(current, input, () => {
      assertUnchanged(input.node, baseline, baselineOf(current, bootId), Date.now());
      if (input.policy && faultsOf(current, input.policy, Date.now()).length > 0) return undefined;
      const unready = ready.some((check) => readyBlockers(daemons(current), check).length > 0);
      return unready || (baseline.witnessed && !bootId) ? undefined : decideRelease(current, prefix, { hold, stamp });
    });
  });
  if (!released(node)) return null;
  const message = `Burn-in passed; released by ${describeStamp(stamp)}`;
  await postEvent(api, input, { reason: 'Released', message, key: stamp });
  return releaseResult(node, prefix, true);
}

/** Frees the lock, and gives the gate as the run leaves it. Null where the node is gone or replaced. */
export async function letGoOfNode(
  { api }: ActivityContext,
  input: Claim & { digest: Digest; event?: Omit<NodeEvent, 'key'> },
): Promise<GateState | null> {
  try {
    const { node } = await changeNode(api, input, (current) => decideLetGo(current, input));
    if (input.event) await postEvent(api, input, { ...input.event, key: input.run.runId });
    return readGate(node, input.prefix);
  } catch (error) {
    if (error instanceof HauloutError && ['NodeNotFound', 'NodeReplaced'].includes(error.type)) return null;
    throw error;
  }
}

/** Changes nothing but the step number, which stops every earlier activity. */
export async function advanceStep({ api }: ActivityContext, claim: Claim): Promise<void> {
  await numberStep(api, claim);
}

/** Throws unless the node is still the run's. */
export async function confirmNode({ api }: ActivityContext, claim: Claim): Promise<void> {
  ownedNode(await api.get(NODES, { name: claim.node }), claim);
}

/**
 * Keeps an eye on the node while the run waits for a person. A lost hold is shown, and stops the run before its
 * next change. A lost lock ends it at once, since that is how a run is cancelled while Temporal is down.
 */
export function guardNode({ api }: ActivityContext, input: Claim & Pass): Promise<Report<null>> {
  return Watches.during(api, async (watches) => {
    const node = await watchNode(watches, input.node);
    return watchForNews(watches, input, () => {
      try {
        ownedNode(node(), input);
        return { outcome: null, blockers: [] };
      } catch (error) {
        if (!(error instanceof HauloutError) || error.type === 'LockLost') throw error;
        const fix = 'The run will stop before its next change. Cancel it to free the node now.';
        const { type, message } = error;
        return { outcome: null, blockers: [{ type, object: input.node, message, fix, needsDecision: true }] };
      }
    });
  });
}
