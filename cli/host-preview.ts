import { randomUUID } from 'node:crypto';
import { awaitStepJob, endStepJob, readStepLog, startHostPod } from '../activities/jobs/step-job.js';
import { NOTHING_SHOWN } from '../core/base/watch.js';
import type { HostCall } from '../core/host/call.js';
import { causeOf, missingResult, readPodResult } from '../core/host/pod-result.js';
import { hostPolicyOf } from '../core/host/policy.js';
import type { HostResult } from '../core/host/result.js';
import type { Connections } from './connections.js';
import { readNode } from './direct.js';
import type { Output } from './output.js';

/**
 * Runs a read-only request in a host pod for `--dry-run`. It calls the activities itself, with the caller's own
 * credentials and settings, so it needs no Temporal.
 */
export async function previewOnHost(
  connections: Connections,
  input: { node: string },
  call: HostCall,
  output: Output,
): Promise<HostResult> {
  const { api, target, settings } = await readNode(connections, input);
  const run = { temporal: '', workflowId: '', runId: randomUUID() };
  const fence = { ...target, run, cluster: '', hold: null, step: 0, owns: false };
  const job = await startHostPod({ api }, { ...fence, id: 'dry-run', policy: hostPolicyOf(settings), call });
  try {
    for (let shown = NOTHING_SHOWN; ;) {
      const { outcome, blockers, digest } = await awaitStepJob({ api }, { ...fence, job, shown, quietMs: 1000 });
      if (outcome) {
        const result = await readPodResult(outcome, (log) => readStepLog({ api }, log));
        return result ?? missingResult(call, causeOf(outcome), false);
      }
      for (const { object, message } of blockers) output.progress(`Waiting for the Job ${object}: ${message}`);
      shown = digest;
    }
  } finally {
    await endStepJob({ api }, { ...fence, job });
  }
}
