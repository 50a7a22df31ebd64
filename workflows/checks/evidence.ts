import { condition } from '@temporalio/workflow';
import { assertUnchanged, type Baseline } from '../../core/checks/baseline.js';
import { REPORT_LAG_MS } from '../../core/checks/readiness.js';
import type { Run } from '../run/run.js';
import { unless } from '../run/scopes.js';
import { Watch } from '../run/watch.js';

/** Keeps a burn-in to one boot and one runtime configuration. */
export class Evidence {
  baseline: Baseline;
  private inDoubt = false;

  constructor(
    private readonly run: Run,
    baseline: Baseline,
  ) {
    // A command may have upgraded the runtime just now.
    const command = run.record.steps.findLast(({ kind }) => kind === 'command');
    this.baseline = { ...baseline, versionDueBy: command && Date.parse(command.endedAt) + REPORT_LAG_MS };
  }

  /** Has the next `settle` look again. */
  doubt(): void {
    this.inDoubt = true;
  }

  /** Waits for a machine that is still coming up. Its new boot is the one to prove, unless a verdict is already in. */
  async settle(): Promise<void> {
    const { run, baseline } = this;
    if (baseline.settled && !this.inDoubt) return;
    const present = await run.watching(`${run.claim.node} to be up`, (watch) =>
      watch.follow({ summary: `Wait for ${run.claim.node} to be up` }, (a, pass) =>
        a.awaitBoot({ ...run.claim, ...pass, baseline }),
      ),
    );
    if (run.record.checks.length > 0) assertUnchanged(run.claim.node, baseline, present, Date.now());
    this.baseline = { ...baseline, ...present };
  }

  /** Ends `checks` as soon as their evidence is void. */
  guarding(checks: () => Promise<void>): Promise<void> {
    const { run } = this;
    const guard = async (): Promise<never> => {
      await condition(() => this.baseline.settled);
      for (const watch = new Watch(run.board); ;) {
        const present = await watch.follow({ summary: `Watch ${run.claim.node} for a reboot`, idle: true }, (a, pass) =>
          a.guardEvidence({ ...run.claim, ...pass, baseline: this.baseline }),
        );
        assertUnchanged(run.claim.node, this.baseline, present, Date.now());
        this.baseline = { ...this.baseline, runtimeVersion: present.runtimeVersion };
      }
    };
    return unless(guard, checks);
  }
}
