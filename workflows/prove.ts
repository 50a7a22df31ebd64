// The second half of the lifecycle, which maintainNode and verifyNode share.
import { uuid4 } from '@temporalio/workflow';
import { blockerSummary } from '../core/base/blocker-text.js';
import { durationMs } from '../core/base/duration.js';
import { HauloutError } from '../core/base/errors.js';
import { type Check, readyChecksOf } from '../core/checks/index.js';
import type { ProbeEnvironment } from '../core/checks/probe-environment.js';
import type { ReadyCheck } from '../core/checks/ready.js';
import { describeHold, type Hold, sameHold } from '../core/gate/state.js';
import type { Plan } from '../core/profile/plan.js';
import { Evidence } from './checks/evidence.js';
import { faultPolicy, refuseFaults } from './checks/faults.js';
import { runChecks } from './checks/index.js';
import { Trial } from './checks/trial.js';
import type { Terms } from './run/own.js';
import type { Run } from './run/run.js';
import { within } from './run/scopes.js';

/** A retry goes on under the hold of the earlier attempt, and under no other. */
export function retryTerms(run: Run): Terms | undefined {
  const { earlier, found, node } = run.beginning;
  if (!earlier?.hold) return undefined;
  if (earlier.released) return { hold: null, takeOver: false, mustBeHeld: false };
  const hold: Hold | null = found.taints.length > 0 ? found.hold : null;
  if (sameHold(hold, earlier.hold)) return { hold, takeOver: true, mustBeHeld: true };
  if (!hold) throw new HauloutError('HoldLost', `${node} was released since, so start a new run. Nothing was changed.`);
  throw new HauloutError('HeldMeanwhile', `${node} was held again by ${describeHold(hold)}. Nothing was changed.`);
}

async function uncordon(run: Run): Promise<Evidence> {
  const token = (run.board.token = uuid4());
  const { cordoned, baseline } = await run.step(`Uncordon ${run.claim.node}`, (a, claim) =>
    a.uncordonNode({ ...claim, token }),
  );
  if (cordoned) run.record.notes.push("The node's cordon is someone else's, so it stays.");
  return new Evidence(run, baseline);
}

function timedOut(run: Run, timeout = ''): Error {
  const { waiting, blockers } = run.board.status();
  const waits = [...waiting.map((wait) => wait.for), blockerSummary(blockers)].filter(Boolean).join('; ');
  const cause = waits ? ` It was waiting for ${waits}.` : '';
  return new HauloutError('BurnInFailed', `The burn-in of ${run.claim.node} timed out after ${timeout}.${cause}`);
}

/** Undefined where the node is no longer ready, or has a fault. */
async function release(run: Run, { baseline }: Evidence, ready: ReadyCheck[]): Promise<string | undefined> {
  await run.clearLeftovers();
  const stamp = run.stamp();
  const released = await run.step(`Release ${run.claim.node}`, (a, claim) =>
    a.releaseVerified({ ...claim, stamp, baseline, ready, policy: faultPolicy(run) }),
  );
  if (!released) return undefined;
  const { node, message, ...result } = released;
  Object.assign(run.record, result, { baseline });
  run.relyOn(null);
  run.board.checkpoint.released = true;
  return message;
}

async function burnInAndRelease(
  run: Run,
  evidence: Evidence,
  checks: Check[],
  site: ProbeEnvironment,
): Promise<string> {
  const ready = readyChecksOf(checks);
  // A soak that is over is not owed again.
  const again = ready.map(({ for: soak, ...check }) => ({ ready: check }));
  for (let open = checks; ; open = again) {
    const trial = new Trial(run, 'burnIn', open, site, () => evidence.settle());
    const policy = faultPolicy(run);
    const prove = (): Promise<void> =>
      policy ? runChecks(trial).then(() => refuseFaults(run, policy)) : runChecks(trial);
    await run.phase('burning-in', () => evidence.guarding(prove));
    const message = await run.phase('releasing', () => release(run, evidence, ready));
    if (message) return message;
    evidence.doubt();
  }
}

export async function proveAndRelease(
  run: Run,
  plan: Plan,
  site: ProbeEnvironment,
): Promise<{ phase: 'released'; message: string }> {
  let message = `${run.claim.node} was released by the earlier attempt.`;
  if (!run.board.checkpoint.released) {
    const { timeout, checks } = plan.burnIn;
    const evidence = await run.phase('uncordoning', () => uncordon(run));
    message = await within(
      timeout ? durationMs(timeout) : undefined,
      () => timedOut(run, timeout),
      () => burnInAndRelease(run, evidence, checks, site),
    );
  }
  await run.phase('settling', () => runChecks(new Trial(run, 'afterRelease', plan.afterRelease, site)));
  return { phase: 'released', message };
}
