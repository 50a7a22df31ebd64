import { CancellationScope, proxyActivities, sleep, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';

const { clearProbesOf } = proxyActivities<Activities>({
  startToCloseTimeout: '5 minutes',
  heartbeatTimeout: '20s',
  retry: { maximumInterval: '30s' },
});

/** A write that was under way at a termination has landed by then: the API server gives up after a minute. */
const LATE_WRITES = '2 minutes';

/**
 * Removes a closed run's probe pods, and gives back the namespace that it borrowed. It is a child of that run, and
 * Temporal cancels it when the run closes, so it acts even after a termination.
 */
export async function cleanUpAfterRun({ cluster }: { cluster: string }): Promise<void> {
  const { runId, parent } = workflowInfo();
  if (!parent) return;
  await CancellationScope.current().cancelRequested.catch(() => undefined);
  const clear = (): Promise<void> => clearProbesOf({ cluster, run: { runId }, closedRunId: parent.runId });
  await CancellationScope.nonCancellable(async () => {
    await clear();
    await sleep(LATE_WRITES, { summary: 'Let late writes land' });
    await clear();
  });
}
