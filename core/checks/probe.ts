// The Job that carries a burn-in pod to its node.
import type { V1Job, V1PodSpec } from '@kubernetes/client-node';
import { gateKeys } from '../gate/keys.js';
import type { Claim } from '../gate/lock.js';
import type { KubeNode, Stored, Wire } from '../kubernetes/objects.js';
import type { Toleration } from '../kubernetes/taints.js';
import { runLabels } from '../run/leftovers.js';
import type { JobCheck } from './job.js';

export const PROBE_NAMESPACE = 'haulout-burn-in';

/** Taints that tell of a passing state, which a burn-in must not run through. A cordon is one. */
const PASSING =
  /^(node\.kubernetes\.io\/|node\.cloudprovider\.kubernetes\.io\/|karpenter\.sh\/disrupt|ToBeDeletedByClusterAutoscaler$)/;

/** The gate, and what the node always carries, such as a GPU or control-plane taint. */
export function probeTolerations(node: KubeNode, prefix: string): Toleration[] {
  const gate = gateKeys(prefix).taint;
  const standing = (node.spec?.taints ?? []).filter(({ key }) => key !== gate && !PASSING.test(key));
  return [
    { key: gate, operator: 'Exists' },
    ...standing.map(({ key, effect }) => ({ key, operator: 'Exists', effect })),
  ];
}

/** Affinity rather than `nodeName`, which would skip the scheduler and so prove less. */
function podSpec(node: KubeNode, prefix: string, { image, command, args }: JobCheck): Wire<V1PodSpec> {
  const thisNode = { matchFields: [{ key: 'metadata.name', operator: 'In', values: [node.metadata.name] }] };
  return {
    restartPolicy: 'Never',
    automountServiceAccountToken: false,
    terminationGracePeriodSeconds: 5,
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [thisNode] } } },
    tolerations: probeTolerations(node, prefix),
    containers: [{ name: 'burn-in', image, command, args }],
  };
}

export const probeName = (claim: Claim, id: string): string => `haulout-${claim.run.runId}-${id}`;

/**
 * The Job is created unarmed: it starts no pod, and removes itself within a minute. So a create that arrives after
 * the run has moved on disturbs nothing. `ARM` then starts it, against the version that was read.
 */
export function unarmedJob(node: KubeNode, claim: Claim, id: string, check: JobCheck): Wire<V1Job> {
  const labels = { 'app.kubernetes.io/managed-by': 'haulout', ...runLabels(claim) };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: probeName(claim, id), labels },
    spec: {
      ...{ parallelism: 0, activeDeadlineSeconds: 60, ttlSecondsAfterFinished: 0 },
      ...{ completions: 1, backoffLimit: 0 },
      template: { metadata: { labels }, spec: podSpec(node, claim.prefix, check) },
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
