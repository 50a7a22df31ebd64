import {
  CancellationScope,
  ChildWorkflowCancellationType,
  ParentClosePolicy,
  proxyActivities,
  sleep,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import type { ProbeEnvironment } from '../../core/checks/probe-environment.js';
import type { Run } from '../run/run.js';

const { clearProbesOf } = proxyActivities<Activities>({
  startToCloseTimeout: '5 minutes',
  heartbeatTimeout: '20s',
  retry: { maximumInterval: '30s' },
});

/** A write that was under way at a termination has landed by then: the API server gives up after a minute. */
const IN_FLIGHT = '2 minutes';

const insured = new WeakSet<Run>();

/**
 * A child of each run that borrows a namespace. Temporal cancels it when that run closes, which is how even a
 * terminated run's pods go and its labels come back.
 */
export async function cleanUpAfterRun({ cluster }: { cluster: string }): Promise<void> {
  const { runId, parent } = workflowInfo();
  if (!parent) return;
  await CancellationScope.current().cancelRequested.catch(() => undefined);
  const clear = (): Promise<void> => clearProbesOf({ cluster, run: { runId }, closedRunId: parent.runId });
  await CancellationScope.nonCancellable(async () => {
    await clear();
    await sleep(IN_FLIGHT, { summary: 'Let late writes land' });
    await clear();
  });
}

async function insure(run: Run): Promise<void> {
  if (insured.has(run)) return;
  insured.add(run);
  await CancellationScope.nonCancellable(() =>
    startChild(cleanUpAfterRun, {
      workflowId: `cleanUpAfterRun-${workflowInfo().runId}`,
      args: [{ cluster: run.claim.cluster }],
      parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
      cancellationType: ChildWorkflowCancellationType.ABANDON,
    }),
  );
}

/** Gives the namespace the level that the probes need, until the run next clears its leftovers. */
export async function borrow(run: Run, { namespace, level }: ProbeEnvironment): Promise<void> {
  if (!level) return;
  await insure(run);
  // In this order the pods go before the level that admitted them.
  run.willLeave('probes');
  run.willLeave('loans');
  for (;;) {
    const patch = await run.call(`Look at the namespace ${namespace}`, (a) =>
      a.planLoan({ ...run.claim, namespace, level }),
    );
    if (!patch) return;
    if (await run.write(`Borrow the namespace ${namespace}`, (a) => a.takeLoan({ ...run.claim, namespace, patch })))
      return;
  }
}
