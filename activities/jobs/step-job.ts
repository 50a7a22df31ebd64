// The Jobs of host steps and commands. Every export is an activity.
import { messageOf } from '../../core/base/errors.js';
import { controllerOf, type KubeNode, type KubePod } from '../../core/base/kubernetes/objects.js';
import { hideSecrets } from '../../core/base/secrets.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { commandJob } from '../../core/commands/job.js';
import type { SecretKeys } from '../../core/commands/secrets.js';
import type { JobCommand } from '../../core/commands/settings.js';
import { requireSameNode } from '../../core/gate/change.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import type { HostCall } from '../../core/host/call.js';
import { hostJob } from '../../core/host/pod.js';
import type { HostPolicy } from '../../core/host/policy.js';
import { bootOf } from '../../core/jobs/boot.js';
import { jobEndCondition, jobName } from '../../core/jobs/job.js';
import { type JobPlan, STEP_CONTAINER, stepJob, type StepJob } from '../../core/jobs/step-job.js';
import { type JobEnd, jobProgress } from '../../core/jobs/step-progress.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { retryOnConflict } from '../clients/kubernetes/errors.js';
import { ensureNamespace } from '../clients/kubernetes/namespace.js';
import { changeNodeFenced, watchNode } from '../clients/kubernetes/node.js';
import { EVENTS, JOBS, NODES, PODS } from '../clients/kubernetes/resources.js';
import { Watches } from '../clients/kubernetes/watches.js';
import { readSecrets } from '../commands/secrets.js';
import { watchUntilChanged } from '../runtime/watch.js';
import { startJob } from './job.js';

/** A run that `owns` the node numbers the start and the end of each Job. One that only looks writes nothing on it. */
type Carried = Fence & { owns: boolean };

const LOG = { container: STEP_CONTAINER, tailLines: 500, limitBytes: 1 << 20 };

async function start(
  api: KubernetesApi,
  input: Carried & { id: string },
  planFor: (node: KubeNode) => JobPlan,
): Promise<StepJob> {
  const read = async (): Promise<KubeNode> =>
    (input.owns ? requireCurrentNode : requireSameNode)(await api.get(NODES, { name: input.node }), input);
  const node = input.owns ? requireCurrentNode((await changeNodeFenced(api, input)).node, input) : await read();
  const plan = planFor(node);
  const { namespace, startMs, runMs, keptSeconds } = plan;
  const address = { namespace, name: jobName(input, input.id) };
  await ensureNamespace(api, namespace, plan.namespaceLabels);
  return retryOnConflict(async () => {
    const job =
      (await api.get(JOBS, address)) ?? (await api.create(JOBS, { namespace }, stepJob(input, input.id, plan)));
    // After the create, since a late one may have taken the place of a Job that has run and been removed.
    await read();
    await startJob(api, job, keptSeconds);
    const { uid } = job.metadata;
    return { ...address, uid, startMs, runMs, armedAt: Date.now(), boot: plan.pod.nodeName ? bootOf(node) : undefined };
  });
}

export function startHostPod(
  { api }: { api: KubernetesApi },
  input: Carried & { id: string; policy: HostPolicy; call: HostCall },
): Promise<StepJob> {
  return start(api, input, (node) => hostJob(node, input.policy, input.call));
}

export function startCommandJob(
  { api }: { api: KubernetesApi },
  input: Carried & { id: string; command: JobCommand; timeout: string },
): Promise<StepJob> {
  return start(api, input, () => commandJob(input.node, input.command, input.timeout));
}

const remove = (api: KubernetesApi, { namespace, name, uid }: StepJob): Promise<void> =>
  api.delete(JOBS, { namespace, name }, { preconditions: { uid } });

/** With `withdraw`, a pod that has not started is deleted. It is followed until it has gone, in case it just did. */
export function awaitStepJob(
  { api }: { api: KubernetesApi },
  input: Fence & WatchInput & { job: StepJob; withdraw?: boolean },
): Promise<WatchResult<JobEnd | null>> {
  const { namespace, name, uid } = input.job;
  const ours = (pod: KubePod): boolean => controllerOf(pod)?.uid === uid;
  return Watches.during(api, async (watches) => {
    let gone: KubePod | undefined;
    const selection = { namespace, labelSelector: `job-name=${name}` };
    const onChange = (pod: KubePod, deleted: boolean): void => {
      if (deleted && ours(pod)) gone = pod;
    };
    const [node, jobs, events, pods] = await Promise.all([
      watchNode(watches, input.node),
      watches.informer(JOBS, { namespace, fieldSelector: `metadata.name=${name}` }),
      watches.informer(EVENTS, { namespace, fieldSelector: 'type=Warning' }),
      watches.informer(PODS, { ...selection, onChange }),
    ]);
    return watchUntilChanged<JobEnd | null>(watches, input, async () => {
      const job = jobs.items.find(({ metadata }) => metadata.uid === uid);
      // The Job's watch can run ahead of the pod's.
      const live = (!job || jobEndCondition(job) ? (await api.list(PODS, selection)).items : pods.items).find(ours);
      const view = { node: requireSameNode(node(), input), name: `${namespace}/${name}`, job, events: events.items };
      const progress = jobProgress({ ...view, pod: gone ?? live, podGone: gone !== undefined }, input.job, Date.now());
      if ('how' in progress) return { done: true, outcome: progress, blockers: [] };
      if (input.withdraw && progress.pending && job) await remove(api, input.job);
      return { outcome: null, blockers: progress.blockers, wakeAt: progress.deadline };
    });
  });
}

/** The end of a pod's log, without these secrets. A log that cannot be had does not change the outcome. */
export async function readStepLog(
  { api }: { api: KubernetesApi },
  { pod, secrets, characters }: { pod: string; secrets?: SecretKeys; characters: number },
): Promise<string> {
  const [namespace, name = ''] = pod.split('/');
  try {
    const log = await api.getText(PODS, { namespace, name, subresource: 'log' }, LOG);
    return hideSecrets(log, (await readSecrets(api, secrets)).all).slice(-characters);
  } catch (error) {
    api.signal.throwIfAborted();
    return `(The log was not kept: ${messageOf(error)})`;
  }
}

/** The number comes first, so that a late start cannot make the Job again. */
export async function endStepJob({ api }: { api: KubernetesApi }, input: Carried & { job: StepJob }): Promise<void> {
  if (input.owns) await changeNodeFenced(api, { ...input, hold: null });
  await remove(api, input.job);
}
