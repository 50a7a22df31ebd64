import type { V1Job } from '@kubernetes/client-node';
import { nameOf, type Stored } from '../../core/base/kubernetes/objects.js';
import { isStarted, jobEndCondition, START_JOB } from '../../core/jobs/job.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { JOBS } from '../clients/kubernetes/resources.js';

/** Lets a Job start its pod, against the version that was read. With `keptSeconds`, it removes itself after its end. */
export async function startJob(
  api: KubernetesApi,
  job: Stored<V1Job>,
  keptSeconds: number | null = null,
): Promise<void> {
  if (isStarted(job)) return;
  if (jobEndCondition(job))
    throw new Error(`The Job ${nameOf(job)} expired before it was started, and is being removed.`);
  const { namespace, name, resourceVersion } = job.metadata;
  const spec = { ...START_JOB, ttlSecondsAfterFinished: keptSeconds };
  await api.patch(JOBS, { namespace, name }, { metadata: { resourceVersion }, spec });
}
