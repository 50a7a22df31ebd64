// The Job that carries a burn-in pod to its node.
import type { V1Job, V1ObjectMeta, V1PodSpec } from '@kubernetes/client-node';
import { gateKeys } from '../gate/keys.js';
import type { Claim } from '../gate/lock.js';
import { type KubeNode, MANAGED_BY, type Stored, type Wire } from '../kubernetes/objects.js';
import type { Taint, Toleration } from '../kubernetes/taints.js';
import { runLabels } from '../run/leftovers.js';

export const PROBE_NAMESPACE = 'haulout-burn-in';
export const NOBODY_ID = 65_534;

export interface PodTemplate {
  metadata?: Wire<V1ObjectMeta>;
  spec: Wire<V1PodSpec>;
}

/** One pod that a check runs. */
export interface ProbePlan {
  /** What it tries, where its check alone doesn't tell. */
  subject?: string;
  template: PodTemplate;
  startTimeout?: string;
}

/** A pod that the `restricted` Pod Security level admits, unless the user is root. */
export function shellPod(image: string, script: string, user: number = NOBODY_ID): Wire<V1PodSpec> {
  const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
  return {
    securityContext: {
      ...{ runAsNonRoot: user !== 0, runAsUser: user, runAsGroup: user, fsGroup: user },
      seccompProfile: { type: 'RuntimeDefault' },
    },
    containers: [{ name: 'burn-in', image, command: ['sh', '-c', script], securityContext }],
  };
}

const PASSING =
  /^(node\.kubernetes\.io\/|node\.cloudprovider\.kubernetes\.io\/|karpenter\.sh\/disrupt|ToBeDeletedByClusterAutoscaler$)/;

/** Such a taint tells of a passing state, which a burn-in must not run through. A cordon is one. */
export const isPassing = ({ key }: Taint): boolean => PASSING.test(key);

/** The gate, and what the node always carries, such as a GPU or control-plane taint. */
function probeTolerations(node: KubeNode, prefix: string): Toleration[] {
  const gate = gateKeys(prefix).taint;
  const standing = (node.spec?.taints ?? []).filter((taint) => taint.key !== gate && !isPassing(taint));
  return [
    { key: gate, operator: 'Exists' },
    ...standing.map(({ key, effect }) => ({ key, operator: 'Exists', effect })),
  ];
}

/** By affinity rather than `nodeName`, which would skip the scheduler and so prove less. */
export function pinned(
  { metadata, spec }: PodTemplate,
  node: KubeNode,
  prefix: string,
  labels: Record<string, string>,
): PodTemplate {
  const thisNode = { key: 'metadata.name', operator: 'In', values: [node.metadata.name] };
  const { nodeAffinity } = spec.affinity ?? {};
  const terms = nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  const nodeSelectorTerms = terms.map((term) => ({ ...term, matchFields: [...(term.matchFields ?? []), thisNode] }));
  return {
    metadata: { ...metadata, labels: { ...metadata?.labels, ...MANAGED_BY, ...labels } },
    spec: {
      ...{ automountServiceAccountToken: spec.serviceAccountName !== undefined, terminationGracePeriodSeconds: 5 },
      ...spec,
      ...{ restartPolicy: 'Never', nodeName: undefined },
      affinity: {
        ...spec.affinity,
        nodeAffinity: { ...nodeAffinity, requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
      },
      tolerations: [...(spec.tolerations ?? []), ...probeTolerations(node, prefix)],
    },
  };
}

export const probeName = (claim: Claim, id: string): string => `haulout-${claim.run.runId}-${id}`;

/**
 * The Job is created unarmed: it starts no pod, and removes itself within a minute. So a create that arrives after
 * the run has moved on disturbs nothing. `ARM` then starts it, against the version that was read.
 */
export function unarmedJob(claim: Claim, id: string, template: PodTemplate): Wire<V1Job> {
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: probeName(claim, id), labels: { ...MANAGED_BY, ...runLabels(claim) } },
    spec: {
      ...{ parallelism: 0, activeDeadlineSeconds: 60, ttlSecondsAfterFinished: 0 },
      ...{ completions: 1, backoffLimit: 0 },
      template,
    },
  };
}

export const ARM = { parallelism: 1, activeDeadlineSeconds: null, ttlSecondsAfterFinished: null };

export const isArmed = (job: Stored<V1Job>): boolean => job.spec?.parallelism !== 0;

/** Why the Job has ended or is about to, if it has. */
export function jobEnd(job: Stored<V1Job>): { failed: boolean; message: string } | undefined {
  const ends = ['Complete', 'Failed', 'FailureTarget'];
  const end = job.status?.conditions?.find(({ type, status }) => status === 'True' && ends.includes(type));
  return end && { failed: end.type !== 'Complete', message: end.message ?? end.reason ?? end.type };
}
