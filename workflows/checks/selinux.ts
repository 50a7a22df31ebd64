import { condition } from '@temporalio/workflow';
import { durationMs } from '../../core/base/duration.js';
import type { CheckResult } from '../../core/checks/result.js';
import { addReading, type Reading, selinuxResult, type Tally } from '../../core/checks/selinux.js';
import type { Run } from '../run/run.js';
import type { CheckRunner } from './index.js';
import type { Trial } from './trial.js';

export const readMetrics = (run: Run): Promise<Reading | string> =>
  run.call("Read the kubelet's SELinux metrics", (a) => a.readSelinuxMetrics(run.claim));

const unread = (refusal: string): CheckResult => ({
  outcome: 'not-exercised',
  message: `The kubelet's metrics cannot be read. ${refusal}`,
});

/** Reads along the way too: an error keeps its pod from ever ending, and a kubelet that restarts forgets its counts. */
async function compare(trial: Trial, first: Reading, until: number): Promise<CheckResult> {
  let tally: Tally = { last: first, added: [], restarts: 0 };
  const over = (): boolean => trial.probing === 0 && Date.now() >= until;
  // The pause grows, so that a burn-in of days keeps a small history.
  for (let pauseMs = 2000; ; pauseMs *= 1.2) {
    const left = until - Date.now();
    await condition(over, Math.ceil(left > 0 ? Math.min(left, pauseMs) : pauseMs));
    const last = over();
    const reading = await readMetrics(trial.run);
    if (typeof reading === 'string') return unread(reading);
    tally = addReading(tally, reading);
    const result = selinuxResult(tally);
    if (last || result.outcome === 'failed') return result;
  }
}

export const selinux: CheckRunner<'selinux'> = {
  async run(trial, check) {
    const first = await trial.metricsBefore();
    if (typeof first === 'string') return unread(first);
    const what = `the SELinux metrics once the probe pods have ended${check.for ? ` and ${check.for} have passed` : ''}`;
    return trial.run.board.waiting({ for: what }, () =>
      compare(trial, first, Date.now() + durationMs(check.for ?? '0s')),
    );
  },
};
