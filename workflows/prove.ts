// The second half of the lifecycle, which maintainNode and verifyNode share.
import { uuid4 } from '@temporalio/workflow';
import { HauloutError } from '../core/errors.js';
import type { Hold } from '../core/gate/state.js';
import { describeHold, sameHold } from '../core/gate/state.js';
import { durationMs } from '../core/input/duration.js';
import { blockerSummary } from '../core/run/describe.js';
import type { Plan } from '../core/run/sections.js';
import { runChecks } from './checks/index.js';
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

async function uncordon(run: Run): Promise<void> {
  const token = uuid4();
  const gate = await run.step(`Uncordon ${run.claim.node}`, (a, claim) => a.uncordonNode({ ...claim, token }));
  run.board.token = token;
  if (gate.cordoned) run.record.notes.push("The node's cordon is someone else's, so it stays.");
}

async function burnIn(run: Run, { timeout, checks }: Plan['burnIn']): Promise<void> {
  const late = (): Error => {
    const { waiting, blockers } = run.board.status();
    const waits = [...waiting.map((wait) => wait.for), blockerSummary(blockers)].filter(Boolean).join('; ');
    const cause = waits ? ` It was waiting for ${waits}.` : '';
    return new HauloutError(
      'BurnInFailed',
      `The burn-in of ${run.claim.node} timed out after ${timeout ?? ''}.${cause}`,
    );
  };
  await within(timeout ? durationMs(timeout) : undefined, late, () => runChecks(run, 'burnIn', checks));
}

async function release(run: Run): Promise<string> {
  await run.clearLeftovers();
  const stamp = run.stamp();
  const { node, message, ...result } = await run.step(`Release ${run.claim.node}`, (a, claim) =>
    a.releaseVerified({ ...claim, stamp }),
  );
  Object.assign(run.record, result);
  run.relyOn(null);
  run.board.checkpoint.released = true;
  return message;
}

export async function proveAndRelease(run: Run, plan: Plan): Promise<{ phase: 'released'; message: string }> {
  let message = `${run.claim.node} was released by the earlier attempt.`;
  if (!run.board.checkpoint.released) {
    await run.phase('uncordoning', () => uncordon(run));
    await run.phase('burning-in', () => burnIn(run, plan.burnIn));
    message = await run.phase('releasing', () => release(run));
  }
  await run.phase('settling', () => runChecks(run, 'afterRelease', plan.afterRelease));
  return { phase: 'released', message };
}
