// Reads a check's result, or what it waits for, from its probe's Job and pod.
import type { V1ContainerStateTerminated, V1ContainerStatus } from '@kubernetes/client-node';
import type { Blocker } from '../base/blockers.js';
import { isFinished, type KubePod, nameOf, type Wire } from '../base/kubernetes/objects.js';
import { foreignCordon } from '../gate/cordon.js';
import { jobEndCondition, type JobSnapshot } from '../jobs/job.js';
import type { CheckResult } from './result.js';

/** The container whose exit decides the result: one that failed, or else the first. */
export function decidingContainer({ spec, status }: KubePod): Wire<V1ContainerStatus> | undefined {
  const { initContainerStatuses = [], containerStatuses = [] } = status ?? {};
  const failed = [...containerStatuses, ...initContainerStatuses].find(({ state }) => state?.terminated?.exitCode);
  const first = containerStatuses.find(({ name }) => name === spec?.containers[0]?.name);
  // A sidecar that is stopped at the end may exit with any code.
  return status?.phase === 'Succeeded' ? first : (failed ?? first);
}

function describeEnd({ status }: KubePod, ended: Wire<V1ContainerStateTerminated> | undefined): string {
  if (!ended) return `failed: ${status?.message ?? status?.reason ?? 'no reason given'}`;
  const { exitCode, reason = 'Error' } = ended;
  return `exited with code ${exitCode}${reason === 'Completed' || reason === 'Error' ? '' : ` (${reason})`}`;
}

/** The probe's result. Undefined while its pod and its Job are still running. */
export function probeResult({ name, job, pod }: JobSnapshot): CheckResult | undefined {
  if (pod && isFinished(pod)) {
    const ended = decidingContainer(pod)?.state?.terminated;
    const evidence = { job: name, pod: nameOf(pod), exitCode: ended?.exitCode, terminationMessage: ended?.message };
    if (pod.metadata.deletionTimestamp) {
      // A program that is told to stop may well exit 0.
      return { outcome: 'not-exercised', message: `The pod of the Job ${name} was deleted or evicted.`, evidence };
    }
    const outcome = pod.status?.phase === 'Succeeded' ? 'passed' : 'failed';
    return { outcome, message: `The Job ${name} ${describeEnd(pod, ended)}.`, evidence };
  }
  if (!job) return { outcome: 'not-exercised', message: `The Job ${name} was deleted before it finished.` };
  const end = pod ? undefined : jobEndCondition(job);
  return end && { outcome: 'not-exercised', message: `The Job ${name} ended and its pod is gone: ${end.message}` };
}

/** The blocker for a probe pod that someone else's cordon keeps from being scheduled. */
export function cordonBlocker({ node, pod }: JobSnapshot): Blocker | undefined {
  const cordon = pod?.spec?.nodeName ? [] : foreignCordon(node);
  if (cordon.length === 0) return undefined;
  const object = node.metadata.name;
  const message = `someone else's cordon (set by ${cordon.join(', ')}) keeps the burn-in pod off ${object}`;
  return { type: 'ForeignCordon', object, message, fix: 'Have its owner uncordon the node.', needsDecision: true };
}

/** The blocker for a probe pod that has not started, for the cause in `message`. */
export function pendingBlocker(object: string, message: string): Blocker {
  const fix = 'Cure the cause, and the burn-in goes on; or cancel the run.';
  return { type: 'ProbePending', object, message, fix, needsDecision: false };
}
