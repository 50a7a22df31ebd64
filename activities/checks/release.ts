import type { KubeNode } from '../../core/base/kubernetes/objects.js';
import { assertUnchanged, type Baseline, baselineOf } from '../../core/checks/baseline.js';
import { readyBlockers } from '../../core/checks/readiness.js';
import type { ReadyCheck } from '../../core/checks/ready.js';
import { combineChanges, requireSameNode } from '../../core/gate/change.js';
import { decideUncordon } from '../../core/gate/cordon.js';
import { ANNOTATIONS } from '../../core/gate/keys.js';
import { decideFencedWrite, type Fence } from '../../core/gate/lock.js';
import { decideRelease, releaseResult, type ReleaseResult } from '../../core/gate/release.js';
import { describeStamp } from '../../core/gate/stamp.js';
import { readGate } from '../../core/gate/state.js';
import { faultsOf, type TriggerPolicy } from '../../core/triggers/events.js';
import { postEvent } from '../clients/kubernetes/events.js';
import { changeNode } from '../clients/kubernetes/node.js';
import { NODES } from '../clients/kubernetes/resources.js';
import { Watches } from '../clients/kubernetes/watches.js';
import { changeNodeWithEvent } from '../gate/fenced-write.js';
import type { ActivityContext } from '../runtime/context.js';
import { readKubeletBootId } from './kubelet.js';
import { watchDaemons } from './ready.js';

/** Also publishes the token of the burn-in that follows, and notes what its evidence will be about. */
export async function uncordonNode(
  { api }: ActivityContext,
  input: Fence & { token: string },
): Promise<{ cordoned: boolean; baseline: Baseline }> {
  const { cordoned } = await changeNodeWithEvent(
    api,
    input,
    (node) => combineChanges(decideUncordon(node), { annotations: { [ANNOTATIONS.token]: input.token } }),
    (gate) => ({
      reason: 'BurningIn',
      message: `${gate.cordoned ? "Someone else's cordon stays" : 'Uncordoned'}; the node is held until its burn-in passes`,
    }),
  );
  const bootId = await readKubeletBootId(api, input.node);
  return { cordoned, baseline: baselineOf(requireSameNode(await api.get(NODES, { name: input.node }), input), bootId) };
}

/** Null where the node is not fit for it at this moment. The evidence is judged on the version that is written. */
export async function releaseVerified(
  { api }: ActivityContext,
  input: Fence & { stamp: string; baseline: Baseline; ready: ReadyCheck[]; policy?: TriggerPolicy },
): Promise<ReleaseResult | null> {
  const { prefix, hold, stamp, baseline, ready } = input;
  const released = (node: KubeNode): boolean => readGate(node, prefix).verified === stamp;
  const { node } = await changeNode(api, input, async (current) => {
    if (released(current)) return undefined;
    const [bootId, daemons] = await Promise.all([
      baseline.witnessed ? readKubeletBootId(api, input.node) : undefined,
      Watches.during(api, (watches) => watchDaemons(watches, input)),
    ]);
    return decideFencedWrite(current, input, () => {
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
