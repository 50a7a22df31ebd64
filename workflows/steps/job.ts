import { CancellationScope, isCancellation, uuid4 } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import type { Fence } from '../../core/gate/lock.js';
import type { StepJob } from '../../core/jobs/step-job.js';
import type { JobEnd } from '../../core/jobs/step-progress.js';
import type { Run } from '../run/run.js';

export interface Errand<T> {
  /** What the pod does, as in "the pod that …". */
  does: string;
  /** It changes nothing, so a cancellation need not wait for it. */
  readOnly?: boolean;
  start: (activities: Activities, input: Fence & { owns: boolean; id: string }) => Promise<StepJob>;
  /** Runs while the pod and its log are still there. */
  read: (end: JobEnd) => Promise<T>;
}

/** Runs one pod to its end and removes it. A cancellation withdraws a pod that has not started, and waits for one that has. */
export async function runJob<T>(run: Run, { does, readOnly, start, read }: Errand<T>): Promise<T> {
  const { owns } = run;
  const id = uuid4().slice(0, 8);
  run.willLeave('probes');
  const job = await run.step('Start the pod of a step', (a, claim) => start(a, { ...claim, owns, id }));
  const follow = async (withdraw: boolean): Promise<JobEnd> => {
    const what = `the pod that ${does} (the Job ${job.namespace}/${job.name})`;
    return (await run.watching(withdraw ? `${what}, which a cancellation lets finish` : what, (watch) =>
      watch.follow({ summary: 'Wait for the pod of a step' }, (a, pass) =>
        a.awaitStepJob({ ...run.claim, ...pass, job, withdraw }),
      ),
    )) as JobEnd;
  };
  try {
    const end = await follow(false).catch((error: unknown) => {
      if (readOnly || !isCancellation(error)) throw error;
      return CancellationScope.nonCancellable(() => follow(true));
    });
    return await CancellationScope.nonCancellable(() => read(end));
  } finally {
    await CancellationScope.nonCancellable(() =>
      run.step('Remove the pod of a step', (a, claim) => a.endStepJob({ ...claim, owns, job })),
    );
  }
}
