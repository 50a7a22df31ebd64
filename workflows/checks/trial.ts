import { type Check, readyChecksOf } from '../../core/checks/index.js';
import { type ProbeEnvironment, probesOf } from '../../core/checks/probe-environment.js';
import type { CheckRecord, CheckResult } from '../../core/checks/result.js';
import type { Reading } from '../../core/checks/selinux.js';
import type { Run } from '../run/run.js';
import { borrow } from './loan.js';
import { awaitReady } from './ready.js';
import { readMetrics } from './selinux.js';

function once<T>(task: () => Promise<T>): () => Promise<T> {
  let started: Promise<T> | undefined;
  return () => (started ??= task());
}

/** The checks of one section, and the stages that they share. */
export class Trial {
  /** How many checks that run pods have yet to end. */
  probing: number;

  constructor(
    readonly run: Run,
    readonly section: CheckRecord['section'],
    readonly checks: Check[],
    readonly site: ProbeEnvironment,
    /** Given where the node may still be coming up. */
    private readonly settle?: () => Promise<void>,
  ) {
    this.probing = checks.filter((check) => probesOf(check, site, checks).length > 0).length;
  }

  /** The plain `ready` of a burn-in. The other checks wait for it: a node that is still coming up would fail them. */
  readonly up: () => Promise<CheckResult | undefined> = once(async () => {
    if (!this.settle) return undefined;
    await this.settle();
    const ignoreDaemonSets = readyChecksOf(this.checks).flatMap((check) => check.ignoreDaemonSets ?? []);
    return awaitReady(this.run, { ignoreDaemonSets });
  });

  readonly metricsBefore: () => Promise<Reading | string> = once(async () => {
    await this.up();
    return readMetrics(this.run);
  });

  /** What must be done before the first probe pod. */
  readonly prepared: () => Promise<void> = once(async () => {
    await this.up();
    if (this.checks.some(({ selinux }) => selinux)) await this.metricsBefore();
    await borrow(this.run, this.site);
  });
}
