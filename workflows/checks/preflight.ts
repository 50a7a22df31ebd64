import { HauloutError } from '../../core/base/errors.js';
import { gatedNote } from '../../core/checks/daemon-sets.js';
import type { ProbeEnvironment } from '../../core/checks/probe-environment.js';
import type { Plan } from '../../core/profile/plan.js';
import { type BurnInPreflight, burnInPreflightOf } from '../../core/profile/preflight.js';
import type { Run } from '../run/run.js';
import { borrow } from './loan.js';

async function tryProbes(run: Run, planned: BurnInPreflight): Promise<void> {
  await borrow(run, planned.site);
  const refusals = await run.call('Try the probe pods with a dry run', (a) =>
    a.tryProbes({ ...run.claim, ...planned }),
  );
  // The drain and the work may take days, and need no borrowed level.
  await run.clearLeftovers();
  if (refusals.length === 0) return;
  const message = `${run.claim.node} was not drained, since a probe of its checks could not start: ${refusals.join('; ')}.`;
  throw new HauloutError('BurnInFailed', message);
}

/** Finds, before the drain, what would keep the checks from passing after it. */
export async function preflight(run: Run, plan: Plan, site: ProbeEnvironment): Promise<void> {
  const planned = burnInPreflightOf(plan, site);
  if (planned.templates.length > 0) await tryProbes(run, planned);
  const gated = await run.watching('the DaemonSets that the burn-in needs to tolerate the gate', (watch) =>
    watch.follow({ summary: `Check that ${run.claim.node} can be proven` }, (a, pass) =>
      a.checkBurnIn({ ...run.claim, ...pass, ready: planned.ready }),
    ),
  );
  if (gated.length > 0) run.record.notes.push(gatedNote(gated));
}
