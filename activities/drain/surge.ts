// A surge scales a Deployment up during a drain, where its PodDisruptionBudget would otherwise never allow an eviction.
import { controllerOf, type KubePod } from '../../core/base/kubernetes/objects.js';
import type { DisruptionBudget } from '../../core/drain/disruption-budgets.js';
import { ownerKey } from '../../core/drain/state.js';
import { decideSurge, type Deployment, endSurge, planSurge, sameSurge, type Surge } from '../../core/drain/surge.js';
import type { Fence } from '../../core/gate/lock.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { retryOnConflict } from '../clients/kubernetes/errors.js';
import { postEvent } from '../clients/kubernetes/events.js';
import { readCurrentNode } from '../clients/kubernetes/node.js';
import { AUTOSCALERS, DEPLOYMENTS, REPLICA_SETS } from '../clients/kubernetes/resources.js';
import type { KubernetesContext, LeftoverFinder } from '../runtime/context.js';

async function deploymentOf(api: KubernetesApi, pod: KubePod): Promise<Deployment | undefined> {
  const { namespace } = pod.metadata;
  const set = controllerOf(pod);
  const replicaSet =
    set?.kind === 'ReplicaSet' ? await api.get(REPLICA_SETS, { namespace, name: set.name }) : undefined;
  const owner = replicaSet && controllerOf(replicaSet);
  const deployment = owner && (await api.get(DEPLOYMENTS, { namespace, name: owner.name }));
  return deployment?.metadata.uid === owner?.uid ? deployment : undefined;
}

/** Plans a surge for each of these pods that can have one. It changes nothing. */
export async function planSurges(
  api: KubernetesApi,
  candidates: { pod: KubePod; budget: DisruptionBudget }[],
): Promise<Surge[]> {
  const surges = await Promise.all(
    candidates.map(async ({ pod, budget }) => {
      const { items } = await api.list(AUTOSCALERS, { namespace: pod.metadata.namespace });
      return planSurge(ownerKey(pod), budget, await deploymentOf(api, pod), items);
    }),
  );
  return surges.filter((each) => each !== undefined);
}

/** Scales the Deployment up. Returns false if someone has changed its replicas since the surge was planned. */
export function surge({ api }: KubernetesContext, input: Fence & Required<Surge>): Promise<boolean> {
  const { namespace, name, uid } = input.scale;
  return retryOnConflict(async () => {
    const deployment = await api.get(DEPLOYMENTS, { namespace, name });
    // Read after the Deployment: a late repeat that finds it restored also finds that the run has moved on.
    await readCurrentNode(api, input);
    const patch = decideSurge(deployment, input, input.scale);
    if (patch === 'changed') return false;
    if (patch !== 'done') await api.patch(DEPLOYMENTS, { namespace, name }, patch);
    await postEvent(api, input, { reason: 'Surged', message: input.note, key: `${input.run.runId} ${uid}` });
    return true;
  });
}

/** Finds the Deployments that the selected runs have scaled up. */
export const findLeftoverSurges: LeftoverFinder = async ({ api }, labelSelector) => {
  const { items } = await api.list(DEPLOYMENTS, { labelSelector });
  return items.map((found) => () => {
    const address = { namespace: found.metadata.namespace, name: found.metadata.name };
    return retryOnConflict(async () => {
      const current = await api.get(DEPLOYMENTS, address);
      if (current && sameSurge(current, found)) await api.patch(DEPLOYMENTS, address, endSurge(current));
    });
  });
};
