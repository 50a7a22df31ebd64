import type { V1ContainerStatus } from '@kubernetes/client-node';
import type { Blocker } from '../base/blockers.js';
import { isFinished, type KubePod, nameOf, type Wire } from '../base/kubernetes/objects.js';
import { foreignCordon } from '../gate/cordon.js';
import { jobEndCondition, type JobSnapshot } from '../jobs/job.js';
import type { CheckResult } from './result.js';

/** The container that tells how the pod ended: one that failed, or else the first. */
export function decidingContainer({ spec, status }: KubePod): Wire<V1ContainerStatus> | undefined {
  const { initContainerStatuses = [], containerStatuses = [] } = status ?? {};
  const failed = [...containerStatuses, ...initContainerStatuses].find(({ state }) => state?.terminated?.exitCode);
  const first = containerStatuses.find(({ name }) => name === spec?.containers[0]?.name);
  // A sidecar that is stopped at the end may exit with any code.
  return status?.phase === 'Succeeded' ? first : (failed ?? first);
}

/** The result, once the pod or its Job has ended. */
export function probeResult({ name, job, pod }: JobSnapshot): CheckResult | undefined {
  if (pod && isFinished(pod)) {
    const ended = decidingContainer(pod)?.state?.terminated;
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
  const end = pod ? undefined : jobEndCondition(job);
  return end && { outcome: 'not-exercised', message: `The Job ${name} ended and its pod is gone: ${end.message}` };
}

export function cordonBlocker({ node, pod }: JobSnapshot): Blocker | undefined {
  const cordon = pod?.spec?.nodeName ? [] : foreignCordon(node);
  if (cordon.length === 0) return undefined;
  const object = node.metadata.name;
  const message = `someone else's cordon (set by ${cordon.join(', ')}) keeps the burn-in pod off ${object}`;
  return { type: 'ForeignCordon', object, message, fix: 'Have its owner uncordon the node.', needsDecision: true };
}

export function pendingBlocker(object: string, message: string): Blocker {
  const fix = 'Cure the cause, and the burn-in goes on; or cancel the run.';
  return { type: 'ProbePending', object, message, fix, needsDecision: false };
}
