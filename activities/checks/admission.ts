// Whether Kubernetes would admit a probe pod.
import { setTimeout as sleep } from 'node:timers/promises';
import { refusalCause } from '../../core/checks/probe-cause.js';
import type { ProbeEnvironment } from '../../core/checks/probe-environment.js';
import { PROBE_NAMESPACE } from '../../core/checks/probe.js';
import type { PodTemplate } from '../../core/jobs/job.js';
import type { PendingCause } from '../../core/jobs/pending-cause.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { ApiError } from '../clients/kubernetes/errors.js';
import { ensureNamespace } from '../clients/kubernetes/namespace.js';
import { PODS } from '../clients/kubernetes/resources.js';

const CATCH_UP = { tries: 50, pauseMs: 100 };

/** Only the default namespace is Haulout's to make. It is never removed, since runs share it. */
export async function ensureProbeNamespace(api: KubernetesApi, name: string): Promise<void> {
  if (name === PROBE_NAMESPACE) await ensureNamespace(api, name);
}

/** Admission hears a moment late of a new namespace's service account, and of a borrowed level. */
function isBehind(refusal: string, level: ProbeEnvironment['level']): boolean {
  const enforced = /violates PodSecurity "(\w+):/.exec(refusal)?.[1];
  return refusal.includes('serviceaccount "default" not found') || Boolean(level && enforced && enforced !== level);
}

/** A server-side dry run. Undefined where the pod would be admitted, at the latest once its quota has room. */
export async function dryRunPod(
  api: KubernetesApi,
  { namespace, level }: Pick<ProbeEnvironment, 'namespace' | 'level'>,
  { metadata, spec }: PodTemplate,
): Promise<PendingCause | undefined> {
  const pod = { metadata: { ...metadata, name: 'haulout-dry-run' }, spec };
  for (let tries = 1; ; tries++) {
    try {
      await api.create(PODS, { namespace }, pod, { dryRun: true });
      return undefined;
    } catch (error) {
      if (!(error instanceof ApiError) || error.lacksPermission || !(error.final || error.code === 404)) throw error;
      const refusal = error.status.message ?? error.message;
      if (refusal.includes('exceeded quota')) return undefined;
      if (!isBehind(refusal, level)) return refusalCause(refusal);
      if (tries === CATCH_UP.tries) throw new Error(error.message, { cause: error });
      await sleep(CATCH_UP.pauseMs, undefined, { signal: api.signal });
    }
  }
}
