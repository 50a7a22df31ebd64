import { isCancellation } from '@temporalio/workflow';
import { HauloutError } from '../../core/base/errors.js';
import { kindAndOptions } from '../../core/base/input/fields.js';
import type { Check } from '../../core/checks/index.js';
import type { CheckResult } from '../../core/checks/result.js';
import { now } from '../run/board.js';
import { failureOf } from '../run/failure.js';
import { together } from '../run/scopes.js';
import { probing } from './probes.js';
import { prometheus } from './prometheus.js';
import { ready } from './ready.js';
import { selinux } from './selinux.js';
import { signal } from './signal.js';
import type { Trial } from './trial.js';

export interface CheckRunner<Kind extends keyof Check> {
  /** `id` is unique in the run, and fit for the name of an object. */
  run: (trial: Trial, options: NonNullable<Check[Kind]>, id: string) => Promise<CheckResult>;
}

const RUNNERS: { [Kind in keyof Check]-?: CheckRunner<Kind> } = {
  ready,
  signal,
  selinux,
  prometheus,
  job: probing('job'),
  runtimeClass: probing('runtimeClass'),
  volume: probing('volume'),
};

const FAILURES = { burnIn: 'BurnInFailed', afterRelease: 'AfterReleaseFailed' } as const;

/** Runs the checks side by side. The first that does not pass stops the others, and fails the run. */
export function runChecks(trial: Trial): Promise<void> {
  const { run, section, checks } = trial;
  const one = async (check: Check, index: number): Promise<void> => {
    const [kind, options] = kindAndOptions(check);
    const base = { section, kind, startedAt: now() };
    const keep = (result: CheckResult): number => run.record.checks.push({ ...base, ...result, endedAt: now() });
    const result = await RUNNERS[kind]
      .run(trial, options as never, `${section[0] ?? ''}${index}`)
      .catch((error: unknown) => {
        const message = isCancellation(error) ? 'It was stopped before it ended.' : (failureOf(error)?.message ?? '');
        keep({ outcome: 'not-exercised', message });
        throw error;
      });
    keep(result);
    if (result.outcome === 'passed') return;
    const how = result.outcome === 'failed' ? 'failed' : 'was not exercised';
    const message = `The ${kind} check of ${run.claim.node} ${how}: ${result.message.replace(/[^.!?]$/, '$&.')}`;
    throw new HauloutError(FAILURES[section], message);
  };
  return together(checks.map((check, index) => () => one(check, index)));
}
