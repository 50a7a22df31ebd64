import { validate } from '../core/base/input/validate.js';
import { verifyInput } from '../core/contract/inputs.js';
import type { RunRecord } from '../core/contract/record.js';
import { resolvePlan } from '../core/profile/plan.js';
import { probeEnvironmentOf } from '../core/profile/preflight.js';
import { proveAndRelease, retryTerms } from './prove.js';
import { acquire, owning } from './run/own.js';
import { Run } from './run/run.js';

/** Uncordon, burn-in and release, for a node that is new or held. */
export function verifyNode(raw?: unknown): Promise<RunRecord> {
  const run = new Run('holding');
  const main = async (): ReturnType<typeof proveAndRelease> => {
    const input = validate(verifyInput, raw ?? {}, 'The input');
    const { settings, profile, found } = await run.begin(input);
    const plan = resolvePlan(settings.drain, profile, input);
    const site = probeEnvironmentOf(settings, plan);
    // A node that joined with the taint has no record yet. With one, a later hold can be told from this.
    const hold = found.hold ?? { stamp: run.firstStamp(), reason: 'not verified yet' };
    await acquire(run, retryTerms(run) ?? { hold, takeOver: input.takeOver ?? false, mustBeHeld: true });
    run.record.reason = hold.reason;
    return proveAndRelease(run, plan, site);
  };
  return owning(run, { main });
}
