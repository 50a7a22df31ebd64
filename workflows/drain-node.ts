import { validate } from '../core/base/input/validate.js';
import { drainInput } from '../core/contract/inputs.js';
import type { RunRecord } from '../core/contract/record.js';
import { OUT_OF_SERVICE } from '../core/gate/cordon.js';
import { resolvePlan } from '../core/profile/plan.js';
import { Slot } from './budget/slot.js';
import { Drain } from './drain.js';
import { acquire, owning } from './run/own.js';
import { Run } from './run/run.js';

/** Cordons and drains, and leaves the cordon. */
export function drainNode(raw?: unknown): Promise<RunRecord> {
  const run = new Run('checking');
  const drain = new Drain(run);
  const slot = new Slot(run);
  const main = async (): Promise<{ phase: 'drained'; message: string }> => {
    const input = validate(drainInput, raw ?? {}, 'The input');
    const { settings } = await run.begin(input);
    await acquire(run, { hold: null, takeOver: false, mustBeHeld: false });
    const options = resolvePlan(settings.drain, {}, input).drain;
    await drain.check(options);
    if (await slot.takeForPerson(false)) await drain.check(options);
    await run.phase('draining', () => drain.empty());
    const { evicted, skipped, poweredOff } = run.record;
    const taint = poweredOff ? ` It keeps the taint ${OUT_OF_SERVICE.key} until you remove that.` : '';
    return {
      phase: 'drained',
      message: `${input.node} is drained (pods evicted: ${evicted.length}, left: ${skipped.length}).${taint}`,
    };
  };
  return owning(run, { main, finally: () => slot.giveBack() });
}
