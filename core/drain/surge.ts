// A surge adds replicas to a Deployment whose disruption budget could otherwise never allow an eviction.
import type { V1Deployment, V2HorizontalPodAutoscaler } from '@kubernetes/client-node';
import { annotation, jsonAnnotation } from '../base/kubernetes/annotations.js';
import { FIELD_MANAGER, managersOf, nameOf, type Stored } from '../base/kubernetes/objects.js';
import type { Fence } from '../gate/lock.js';
import { NO_RUN_LABELS, runLabels } from '../gate/run-labels.js';
import type { DisruptionBudget } from './disruption-budgets.js';

export type Deployment = Stored<V1Deployment>;

/** What surging does, or cannot do, for the pods of one controller. */
export interface Surge {
  /** The UID of the pods' controller. */
  owner: string;
  note: string;
  /** The change of replicas. Absent where no surge is possible, and then `note` says why. */
  scale?: { namespace: string; name: string; uid: string; from: number; to: number };
}

const SURGE_ANNOTATION = 'haulout/surge';
const MAX_EXTRA = 3;
const GITOPS_MANAGERS = /argocd|kustomize-controller|helm-controller|fleet|kapp|configsync/;
const GITOPS_MARKS = /^(argocd\.argoproj\.io\/(tracking-id|instance)|(kustomize|helm)\.toolkit\.fluxcd\.io\/name)$/;

/** The fewest extra replicas with which the budget allows a disruption. */
export function extraReplicas({ spec, status }: DisruptionBudget): number | undefined {
  const minAvailable = spec?.minAvailable;
  // A budget that is closed by its maxUnavailable has a zero there, and is closed at any size.
  if (minAvailable === undefined) return undefined;
  for (let extra = 1; extra <= MAX_EXTRA; extra++) {
    const pods = (status?.expectedPods ?? 0) + extra;
    const needed = typeof minAvailable === 'number' ? minAvailable : Math.ceil((parseInt(minAvailable) * pods) / 100);
    if (pods > needed) return extra;
  }
  return undefined;
}

/** Names the autoscaler or GitOps controller that would undo a change of the replica count, if there is one. */
function replicaCountOwner(
  deployment: Deployment,
  autoscalers: Stored<V2HorizontalPodAutoscaler>[],
): string | undefined {
  const { name, labels, annotations } = deployment.metadata;
  const autoscaler = autoscalers.find(
    ({ spec }) => spec?.scaleTargetRef.kind === 'Deployment' && spec.scaleTargetRef.name === name,
  );
  if (autoscaler) return `the HorizontalPodAutoscaler ${autoscaler.metadata.name}`;
  const gitOps =
    managersOf(deployment, 'replicas').find((manager) => GITOPS_MANAGERS.test(manager)) ??
    Object.keys({ ...labels, ...annotations }).find((key) => GITOPS_MARKS.test(key));
  return gitOps && `a GitOps controller (${gitOps})`;
}

/** Plans a surge, or says why there can be none. Undefined while another surge of the Deployment has yet to end. */
export function planSurge(
  owner: string,
  budget: DisruptionBudget,
  deployment: Deployment | undefined,
  autoscalers: Stored<V2HorizontalPodAutoscaler>[],
): Surge | undefined {
  if (!deployment) return { owner, note: 'surge works only for Deployments' };
  if (annotation(deployment, SURGE_ANNOTATION) !== undefined) return undefined;
  const otherOwner = replicaCountOwner(deployment, autoscalers);
  if (otherOwner)
    return { owner, note: `no surge, since ${otherOwner} owns the replica count of ${nameOf(deployment)}` };
  const extra = extraReplicas(budget);
  if (!extra) return { owner, note: `no surge, since up to ${MAX_EXTRA} more replicas would not open the budget` };
  const { namespace = '', name, uid } = deployment.metadata;
  const from = deployment.spec?.replicas ?? 1;
  const note = `surge takes the Deployment ${nameOf(deployment)} from ${from} to ${from + extra} replicas for the drain`;
  return { owner, note, scale: { namespace, name, uid, from, to: from + extra } };
}

/**
 * The patch that scales up and records how to undo that. `done` if this run has sent it already, and `changed` if the
 * Deployment is no longer as the plan saw it.
 */
export function decideSurge(
  deployment: Deployment | undefined,
  fence: Fence,
  { uid, from, to }: NonNullable<Surge['scale']>,
): object | 'done' | 'changed' {
  if (deployment?.metadata.uid !== uid) return 'changed';
  const { resourceVersion } = deployment.metadata;
  const { runId } = fence.run;
  if (jsonAnnotation(deployment, SURGE_ANNOTATION).runId === runId) return 'done';
  if (annotation(deployment, SURGE_ANNOTATION) !== undefined || deployment.spec?.replicas !== from) return 'changed';
  return {
    metadata: {
      resourceVersion,
      labels: runLabels(fence),
      annotations: { [SURGE_ANNOTATION]: JSON.stringify({ runId, from, to }) },
    },
    spec: { replicas: to },
  };
}

/** The patch that ends a surge. A replica count that someone else set meanwhile stays. */
export function endSurge(deployment: Deployment): object {
  const { resourceVersion } = deployment.metadata;
  const { from, to } = jsonAnnotation(deployment, SURGE_ANNOTATION);
  // A change through the scale subresource can leave the field with no manager, so ours must be there.
  const managers = managersOf(deployment, 'replicas');
  const ours = deployment.spec?.replicas === to && managers.length === 1 && managers[0] === FIELD_MANAGER;
  return {
    metadata: { resourceVersion, labels: NO_RUN_LABELS, annotations: { [SURGE_ANNOTATION]: null } },
    ...(ours && typeof from === 'number' && { spec: { replicas: from } }),
  };
}

/** Whether two versions of a Deployment record the same surge. */
export const sameSurge = (a: Deployment, b: Deployment): boolean =>
  annotation(a, SURGE_ANNOTATION) === annotation(b, SURGE_ANNOTATION);
