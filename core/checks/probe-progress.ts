import type { CoreV1Event, V1Job } from '@kubernetes/client-node';
import { foreignCordon } from '../gate/cordon.js';
import { isFinished, type KubeNode, type KubePod, nameOf, type Stored } from '../kubernetes/objects.js';
import type { Blocker } from '../run/blockers.js';
import type { CheckResult } from '../run/record.js';
import { jobEnd } from './probe.js';

export interface ProbeView {
  node: KubeNode;
  /** `namespace/name` of the Job. */
  name: string;
  job?: Stored<V1Job>;
  pod?: KubePod;
  /** Warnings in the Job's namespace. They can be lost or late, so they explain and never decide. */
  events: Stored<CoreV1Event>[];
}

/** The result, once there is one. */
export function probeResult({ name, job, pod }: ProbeView): CheckResult | undefined {
  if (pod && isFinished(pod)) {
    const ended = pod.status?.containerStatuses?.[0]?.state?.terminated;
    const evidence = { job: name, pod: nameOf(pod), exitCode: ended?.exitCode, terminationMessage: ended?.message };
    if (pod.metadata.deletionTimestamp) {
      // A program that is told to stop may well exit 0.
      return { outcome: 'not-exercised', message: `The pod of the Job ${name} was deleted or evicted.`, evidence };
    }
    const cause = ended
      ? `exited with code ${ended.exitCode}${['Completed', 'Error', undefined].includes(ended.reason) ? '' : ` (${ended.reason ?? ''})`}`
      : `failed: ${pod.status?.message ?? pod.status?.reason ?? 'no reason given'}`;
    const outcome = pod.status?.phase === 'Succeeded' ? 'passed' : 'failed';
    return { outcome, message: `The Job ${name} ${cause}.`, evidence };
  }
  if (!job) return { outcome: 'not-exercised', message: `The Job ${name} was deleted before it finished.` };
  const end = pod ? undefined : jobEnd(job);
  return end && { outcome: 'not-exercised', message: `The Job ${name} ended and its pod is gone: ${end.message}` };
}

function whyPending({ job, pod, events }: ProbeView): string | undefined {
  const subject = (pod ?? job)?.metadata.uid;
  const warning = events.findLast(({ involvedObject }) => involvedObject.uid === subject);
  const unscheduled = pod?.status?.conditions?.find(
    ({ type, status }) => type === 'PodScheduled' && status === 'False',
  );
  if (unscheduled) return `its pod cannot be scheduled: ${unscheduled.message ?? 'no reason given'}`;
  const waiting = pod?.status?.containerStatuses?.[0]?.state?.waiting;
  // The kubelet alternates between two reasons for this one cause.
  if (/^(ErrImage|ImagePull)/.test(waiting?.reason ?? '')) {
    return `the image ${pod?.spec?.containers[0]?.image ?? ''} cannot be pulled`;
  }
  if (waiting?.message) return `${waiting.reason ?? 'its container waits'}: ${waiting.message}`;
  return warning?.reason === 'FailedScheduling' ? undefined : warning?.message;
}

/** What keeps the pod from running. */
export function probeBlockers(view: ProbeView): Blocker[] {
  const { node, name, pod } = view;
  if (pod && pod.status?.phase !== 'Pending') return [];
  const cordon = pod?.spec?.nodeName ? [] : foreignCordon(node);
  if (cordon.length > 0) {
    const object = node.metadata.name;
    const message = `someone else's cordon (set by ${cordon.join(', ')}) keeps the burn-in pod off ${object}`;
    return [{ type: 'ForeignCordon', object, message, fix: 'Have its owner uncordon the node.', needsDecision: true }];
  }
  const message = whyPending(view);
  const fix = 'Cure the cause, and the burn-in goes on; or cancel the run.';
  return message ? [{ type: 'ProbePending', object: name, message, fix, needsDecision: false }] : [];
}
