import type { V1ContainerState } from '@kubernetes/client-node';
import type { Blocker } from '../base/blockers.js';
import { formatDuration } from '../base/duration.js';
import { hasCondition, isFinished, isReady, type KubePod, nameOf, type Wire } from '../base/kubernetes/objects.js';
import { isoTime } from '../base/text.js';
import { bootOf } from './boot.js';
import { jobEndCondition, type JobSnapshot } from './job.js';
import { pendingCause, type WarningEvent } from './pending-cause.js';
import { STEP_CONTAINER, type StepJob } from './step-job.js';

/**
 * How a step's Job ended. `disturbed` says that its pod was deleted, evicted or lost, so its exit code proves nothing.
 */
export type JobEnd =
  | { how: 'ended'; pod: string; exitCode: number; message: string; reason?: string; disturbed: boolean }
  /** Only `unstarted` shows that nothing ran. A `silent` pod is overdue, and may still be running. */
  | { how: 'unstarted' | 'lost' | 'rebooted' | 'silent'; cause: string };

interface StepJobSnapshot extends JobSnapshot {
  events: WarningEvent[];
  /** The pod is as it was last seen, and has been removed since. */
  podGone: boolean;
}

interface Waiting {
  blockers: Blocker[];
  /** The pod has not started, as far as anything shows. */
  pending: boolean;
  deadline: number;
}

const NO_IMAGE = /^(ErrImage|ImagePull|InvalidImageName)/;
const REJECTED_BY_KUBELET = /^(OutOf|NodeAffinity|UnexpectedAdmissionError)/;
/** The kubelet's reasons for a container whose end it did not see. */
const UNSEEN = ['Unknown', 'ContainerStatusUnknown'];

const stateOf = (pod?: KubePod): Wire<V1ContainerState> =>
  pod?.status?.containerStatuses?.find(({ name }) => name === STEP_CONTAINER)?.state ?? {};

/** Why the Job controller could not create the pod. */
const createError = ({ job, events }: StepJobSnapshot): string | undefined =>
  events.findLast(({ involvedObject, reason }) => reason === 'FailedCreate' && involvedObject.uid === job?.metadata.uid)
    ?.message;

const whyPending = (snapshot: StepJobSnapshot): string | undefined =>
  snapshot.pod ? pendingCause(snapshot.pod, snapshot.events)?.message : createError(snapshot);

/** Why the pod will not start however long the run waits, if so. */
function whyNeverStarts(snapshot: StepJobSnapshot): string | undefined {
  const { pod } = snapshot;
  const { waiting } = stateOf(pod);
  if (NO_IMAGE.test(waiting?.reason ?? '')) {
    return `the image ${pod?.spec?.containers[0]?.image ?? ''} cannot be pulled (${waiting?.message ?? ''})`;
  }
  if (pod)
    return REJECTED_BY_KUBELET.test(pod.status?.reason ?? '') ? (pod.status?.message ?? pod.status?.reason) : undefined;
  // A new namespace gets its default service account a moment later, and a quota or a webhook may recover.
  const temporary = /serviceaccount "default" not found|exceeded quota|failed calling webhook/;
  return temporary.test(createError(snapshot) ?? '') ? undefined : createError(snapshot);
}

function podEnd({ pod }: StepJobSnapshot): JobEnd | undefined {
  const { terminated } = stateOf(pod);
  if (!pod || !(terminated?.message ?? isFinished(pod))) return undefined;
  const evicted = hasCondition(pod, 'DisruptionTarget');
  return {
    how: 'ended',
    pod: nameOf(pod),
    exitCode: terminated?.exitCode ?? -1,
    reason: pod.status?.reason,
    message: terminated?.message ?? pod.status?.message ?? '',
    disturbed: Boolean(pod.metadata.deletionTimestamp) || evicted || UNSEEN.includes(terminated?.reason ?? 'Unknown'),
  };
}

/** How a step's Job ended, or what it still waits for at the time `now`. */
export function jobProgress(
  snapshot: StepJobSnapshot,
  { armedAt: startedAt, startMs, runMs, boot }: StepJob,
  now: number,
): JobEnd | Waiting {
  const { node, name, job, pod, podGone } = snapshot;
  const subject = `The pod of the Job ${name}`;
  const refused = whyNeverStarts(snapshot);
  if (refused) return { how: 'unstarted', cause: `${subject} cannot start: ${refused}` };
  const ended = podEnd(snapshot);
  if (ended) return ended;
  // A reboot can leave a pod Pending or Running for good.
  if (boot && bootOf(node).bootId !== boot.bootId) return { how: 'rebooted', cause: `${node.metadata.name} rebooted` };
  if (podGone || (!pod && (!job || jobEndCondition(job)))) return { how: 'lost', cause: `${subject} was deleted` };

  const down = boot !== undefined && !isReady(node);
  const { running } = stateOf(pod);
  // A pod that takes containerd down can do so before the kubelet has reported it as running.
  const pending = !pod || ((pod.status?.phase ?? 'Pending') === 'Pending' && !(down && boot.ready));
  const message = down ? `${node.metadata.name} is not Ready` : pending ? whyPending(snapshot) : undefined;
  // The node stays Ready for a while even then, so only a cause shows that a pod on it did not start.
  const unstarted = pending && (message !== undefined || !pod || !boot);
  const began = running?.startedAt ? Math.max(Date.parse(running.startedAt), startedAt) : startedAt + startMs;
  const deadline = unstarted ? startedAt + startMs : began + runMs;
  if (now >= deadline) {
    const late = `within ${formatDuration(deadline - startedAt)}${message ? `: ${message}` : ''}`;
    return unstarted
      ? { how: 'unstarted', cause: `${subject} did not start ${late}` }
      : { how: 'silent', cause: `${subject} gave no result ${late}` };
  }
  const fix = `Cure the cause before ${isoTime(deadline)}, when the step fails.`;
  const blockers = message ? [{ type: 'StepPending', object: name, message, fix, needsDecision: false }] : [];
  return { blockers, pending, deadline };
}
