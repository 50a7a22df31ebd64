import { sleep } from '@temporalio/workflow';
import { type HostCall, isReadOnly } from '../../core/host/call.js';
import { causeOf, missingResult, readPodResult } from '../../core/host/pod-result.js';
import { hostPolicyOf } from '../../core/host/policy.js';
import type { HostResult } from '../../core/host/result.js';
import type { Run } from '../run/run.js';
import { runJob } from './job.js';

export const ATTEMPTS = 3;
const BUSY_PAUSE = '15s';

/**
 * Has the host program carry out one request. A refusal or failure is in the result. Where a pod leaves no result,
 * another brings the same step number, and the host's journal decides whether anything runs again.
 */
export async function askHost(run: Run, does: string, unfenced: HostCall): Promise<HostResult> {
  const policy = hostPolicyOf(run.beginning.settings);
  const readOnly = isReadOnly(unfenced);
  // The number that the first pod's start puts on the Node.
  const fence = readOnly ? undefined : { nodeUid: run.claim.uid, step: run.claim.step + 1 };
  const call = { ...unfenced, request: { ...unfenced.request, fence } };
  let mayHaveRun = false;
  for (let attempt = 1; ; attempt++) {
    const { end, result } = await runJob(run, {
      does,
      readOnly,
      start: (a, input) => a.startHostPod({ ...input, policy, call }),
      read: async (ended) => ({
        end: ended,
        result: await readPodResult(ended, (log) =>
          run.call('Read the whole result', (a) => a.readStepLog({ ...run.claim, ...log })),
        ),
      }),
    });
    const last = attempt === ATTEMPTS;
    if (!result) {
      mayHaveRun ||= end.how !== 'unstarted';
      const settled = end.how === 'rebooted' && call.request.operation === 'reboot' && !readOnly;
      if (last || settled || end.how === 'unstarted' || end.how === 'silent') {
        return missingResult(call, causeOf(end), mayHaveRun);
      }
    } else if (result.error?.type !== 'HostBusy') return result;
    else if (last) return mayHaveRun ? missingResult(call, 'The host stayed busy after a pod was lost', true) : result;
    else await run.board.waiting({ for: `the host to be free: ${result.error.message}` }, () => sleep(BUSY_PAUSE));
  }
}
