// Burn-in Jobs.
import { durationMs } from '../../core/base/duration.js';
import { messageOf } from '../../core/base/errors.js';
import { controllerOf, type KubePod } from '../../core/base/kubernetes/objects.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { gatedBlocker, isKeptOff } from '../../core/checks/daemon-sets.js';
import { causeResult, isFinal, mayNeedDaemon } from '../../core/checks/probe-cause.js';
import type { ProbeEnvironment } from '../../core/checks/probe-environment.js';
import { cordonBlocker, decidingContainer, pendingBlocker, probeResult } from '../../core/checks/probe-progress.js';
import { pinToNode } from '../../core/checks/probe.js';
import type { CheckResult } from '../../core/checks/result.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import { runLabels } from '../../core/gate/run-labels.js';
import { idleJob, jobEndCondition, jobName, type JobSnapshot, type PodTemplate } from '../../core/jobs/job.js';
import { type PendingCause, pendingCause, type WarningEvent } from '../../core/jobs/pending-cause.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { retryOnConflict } from '../clients/kubernetes/errors.js';
import { watchNode } from '../clients/kubernetes/node.js';
import { EVENTS, JOBS, NODES, PODS } from '../clients/kubernetes/resources.js';
import { Watches } from '../clients/kubernetes/watches.js';
import { startJob } from '../jobs/job.js';
import type { LeftoverFinder } from '../runtime/leftovers.js';
import { type Observation, watchUntilChanged } from '../runtime/watch.js';
import { ensureProbeNamespace, dryRunPod } from './admission.js';
import { watchDaemons } from './ready.js';

export interface Probe {
  namespace: string;
  name: string;
  uid: string;
}

/** What a wait carries from pass to pass. */
export interface ProbeProgress {
  /** What keeps the pod from starting, and since when, in epoch milliseconds. */
  stuck?: { cause: PendingCause['cause']; since: number };
  result?: CheckResult;
}

const LOG_LINES = 50;
const LOG_CHARACTERS = 8000;

/** `id` tells the run's Jobs apart. Gives the cause instead where the pod would be refused. */
export async function startProbe(
  { api }: { api: KubernetesApi },
  input: Fence & { id: string; site: ProbeEnvironment; template: PodTemplate },
): Promise<Probe | PendingCause> {
  const { site, id } = input;
  const { namespace } = site;
  const address = { namespace, name: jobName(input, id) };
  return retryOnConflict(async () => {
    const node = requireCurrentNode(await api.get(NODES, { name: input.node }), input);
    await ensureProbeNamespace(api, namespace);
    let job = await api.get(JOBS, address);
    if (!job) {
      const template = pinToNode(input.template, node, input.prefix, { ...site.labels, ...runLabels(input) });
      const refusal = await dryRunPod(api, site, template);
      if (refusal) return refusal;
      job = await api.create(JOBS, { namespace }, idleJob(input, id, template));
    }
    await startJob(api, job);
    return { ...address, uid: job.metadata.uid };
  });
}

/** A log that cannot be had does not change the verdict. */
async function tailOf(api: KubernetesApi, pod: KubePod): Promise<Record<string, string>> {
  const { namespace, name } = pod.metadata;
  try {
    const query = { container: decidingContainer(pod)?.name, tailLines: LOG_LINES, limitBytes: 1 << 20 };
    return { log: (await api.getText(PODS, { namespace, name, subresource: 'log' }, query)).slice(-LOG_CHARACTERS) };
  } catch (error) {
    api.signal.throwIfAborted();
    return { logError: messageOf(error) };
  }
}

/** A warning on the Job only prompts the question: a dry run tells whether its pod is still refused. */
async function causeOf(
  api: KubernetesApi,
  { job, pod }: JobSnapshot,
  warnings: WarningEvent[],
): Promise<PendingCause | undefined> {
  if (pod) return pod.status?.phase === 'Pending' ? pendingCause(pod, warnings) : undefined;
  const warning = warnings.findLast(({ involvedObject }) => involvedObject.uid === job?.metadata.uid);
  if (!warning || !job?.spec) return undefined;
  const refusal = await dryRunPod(api, { namespace: job.metadata.namespace ?? '' }, job.spec.template as PodTemplate);
  const quota = /exceeded quota.*/.exec(warning.message ?? '')?.[0];
  return refusal ?? (quota ? { cause: 'OverQuota', message: `its pod has ${quota}` } : undefined);
}

export function awaitProbe(
  { api }: { api: KubernetesApi },
  input: Fence & WatchInput & ProbeProgress & { probe: Probe; startTimeout?: string },
): Promise<WatchResult<ProbeProgress>> {
  const { namespace, name, uid } = input.probe;
  const patienceMs = input.startTimeout ? durationMs(input.startTimeout) : Infinity;
  return Watches.during(api, async (watches) => {
    const [node, jobs, events] = await Promise.all([
      watchNode(watches, input.node),
      watches.informer(JOBS, { namespace, fieldSelector: `metadata.name=${name}` }),
      watches.informer(EVENTS, { namespace, fieldSelector: 'type=Warning' }),
    ]);
    const selection = { namespace, labelSelector: `job-name=${name}` };
    const pods = await watches.informer(PODS, selection);
    const ours = (pod: KubePod): boolean => controllerOf(pod)?.uid === uid;
    let daemons: Awaited<ReturnType<typeof watchDaemons>> | undefined;
    let { stuck } = input;

    const pending = async (view: JobSnapshot): Promise<Observation<ProbeProgress>> => {
      const cordon = cordonBlocker(view);
      const cause = cordon ? undefined : await causeOf(api, view, events.items);
      stuck = cause && { cause: cause.cause, since: stuck?.cause === cause.cause ? stuck.since : Date.now() };
      if (!cause || !stuck) return { outcome: {}, blockers: cordon ? [cordon] : [] };
      const keptOff = mayNeedDaemon(cause)
        ? (daemons ??= await watchDaemons(watches, input))(view.node).daemons.filter(isKeptOff)
        : [];
      const wakeAt = stuck.since + patienceMs;
      if (isFinal(cause) || Date.now() >= wakeAt) {
        return { done: true, outcome: { result: causeResult(cause, keptOff) }, blockers: [] };
      }
      const suspects = keptOff.map((daemon) => gatedBlocker(daemon, input.prefix, 'a probe pod may be waiting for it'));
      return { outcome: { stuck }, blockers: [pendingBlocker(view.name, cause.message), ...suspects], wakeAt };
    };

    return watchUntilChanged<ProbeProgress>(watches, input, async () => {
      const job = jobs.items.find(({ metadata }) => metadata.uid === uid);
      // The Job's watch can run ahead of the pod's.
      const pod = (job && jobEndCondition(job) ? (await api.list(PODS, selection)).items : pods.items).find(ours);
      const view = { node: requireCurrentNode(node(), input), name: `${namespace}/${name}`, job, pod };
      const result = probeResult(view);
      if (!result) return pending(view);
      const evidence = { ...result.evidence, ...(pod && (await tailOf(api, pod))) };
      return { done: true, outcome: { result: { ...result, evidence } }, blockers: [] };
    });
  });
}

export const findLeftoverJobs: LeftoverFinder = async (api, labelSelector) => {
  const { items } = await api.list(JOBS, { labelSelector });
  return items.map(
    ({ metadata: { namespace, name, uid } }) =>
      () =>
        api.delete(JOBS, { namespace, name }, { preconditions: { uid } }),
  );
};
