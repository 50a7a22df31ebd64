import type { V1Job, V1ObjectMeta, V1PodSpec } from '@kubernetes/client-node';
import { type KubeNode, type KubePod, MANAGED_BY, type Stored, type Wire } from '../base/kubernetes/objects.js';
import type { Fence } from '../gate/lock.js';
import { runLabels } from '../gate/run-labels.js';

export interface PodTemplate {
  metadata?: Wire<V1ObjectMeta>;
  spec: Wire<V1PodSpec>;
}

export const jobName = (fence: Fence, id: string): string => `haulout-${fence.run.runId}-${id}`;

/**
 * The Job is created unarmed: it starts no pod, and removes itself within a minute. So a create that arrives after
 * the run has moved on disturbs nothing. `ARM` then starts it, against the version that was read.
 */
export function idleJob(fence: Fence, id: string, template: PodTemplate): Wire<V1Job> {
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: jobName(fence, id), labels: { ...MANAGED_BY, ...runLabels(fence) } },
    spec: {
      parallelism: 0,
      activeDeadlineSeconds: 60,
      ttlSecondsAfterFinished: 0,
      completions: 1,
      backoffLimit: 0,
      template,
    },
  };
}

export const START_JOB = { parallelism: 1, activeDeadlineSeconds: null, ttlSecondsAfterFinished: null };

export const isStarted = (job: Stored<V1Job>): boolean => job.spec?.parallelism !== 0;

/** Why the Job has ended or is about to, if it has. */
export function jobEndCondition(job: Stored<V1Job>): { failed: boolean; message: string } | undefined {
  const ends = ['Complete', 'Failed', 'FailureTarget'];
  const end = job.status?.conditions?.find(({ type, status }) => status === 'True' && ends.includes(type));
  return end && { failed: end.type !== 'Complete', message: end.message ?? end.reason ?? end.type };
}

export interface JobSnapshot {
  node: KubeNode;
  /** `namespace/name` of the Job. */
  name: string;
  job?: Stored<V1Job>;
  pod?: KubePod;
}
