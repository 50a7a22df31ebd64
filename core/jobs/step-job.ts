// The Job that carries a step's pod.
import type { V1Job, V1PodSpec } from '@kubernetes/client-node';
import { MANAGED_BY, type Wire } from '../base/kubernetes/objects.js';
import type { Fence } from '../gate/lock.js';
import { runLabels } from '../gate/run-labels.js';
import type { Boot } from './boot.js';
import { idleJob } from './job.js';

export const STEP_CONTAINER = 'step';

export interface JobPlan {
  namespace: string;
  /** For the namespace, where it has to be made. */
  namespaceLabels?: Record<string, string>;
  podLabels?: Record<string, string>;
  pod: Wire<V1PodSpec>;
  /** How long the pod may take to start, and then to end. */
  startMs: number;
  runMs: number;
  /** For a Job that may have no run to remove it. */
  keptSeconds?: number;
}

/** A Job that was started. */
export interface StepJob extends Pick<JobPlan, 'namespace' | 'startMs' | 'runMs'> {
  name: string;
  uid: string;
  /** In epoch milliseconds. */
  armedAt: number;
  /** For a pod on the run's own node: how the node was then. */
  boot?: Boot;
}

/** It is created unarmed, as a burn-in's Job is, so that a late create runs nothing. */
export function stepJob(fence: Fence, id: string, { pod, podLabels }: JobPlan): Wire<V1Job> {
  return idleJob(fence, id, {
    metadata: { labels: { ...MANAGED_BY, ...runLabels(fence), ...podLabels } },
    spec: { ...pod, restartPolicy: 'Never', enableServiceLinks: false },
  });
}
