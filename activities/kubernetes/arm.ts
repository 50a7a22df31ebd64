import type { V1Job } from '@kubernetes/client-node';
import { ARM, isArmed, jobEnd } from '../../core/checks/probe.js';
import { nameOf, type Stored } from '../../core/kubernetes/objects.js';
import type { Api } from './api.js';
import { JOBS } from './resources.js';

/** Lets a Job start its pod, against the version that was read. With `keptSeconds`, it removes itself after its end. */
export async function armJob(api: Api, job: Stored<V1Job>, keptSeconds: number | null = null): Promise<void> {
  if (isArmed(job)) return;
  if (jobEnd(job)) throw new Error(`The Job ${nameOf(job)} expired before it was started, and is being removed.`);
  const { namespace, name, resourceVersion } = job.metadata;
  const spec = { ...ARM, ttlSecondsAfterFinished: keptSeconds };
  await api.patch(JOBS, { namespace, name }, { metadata: { resourceVersion }, spec });
}
