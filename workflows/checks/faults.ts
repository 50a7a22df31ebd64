import { HauloutError } from '../../core/base/errors.js';
import { type TriggerPolicy, watchesFaults } from '../../core/triggers/events.js';
import type { Run } from '../run/run.js';

/** Undefined where no trigger watches for faults, as in every history from before there were triggers. */
export function faultPolicy(run: Run): TriggerPolicy | undefined {
  const { gate, triggers } = run.beginning.settings;
  return watchesFaults({ triggers }) ? { gate, triggers } : undefined;
}

/** A fault that would fire a trigger once the node is released fails its burn-in instead. */
export async function refuseFaults(run: Run, policy: TriggerPolicy): Promise<void> {
  const { node } = run.claim;
  const began = Date.now();
  const faults = await run.watching(`${node} to have no fault`, (watch) =>
    watch.follow({ summary: `Look for faults on ${node}` }, (a, pass) =>
      a.awaitFaults({ ...run.claim, ...pass, policy, began }),
    ),
  );
  if (faults.length === 0) return;
  throw new HauloutError('BurnInFailed', `${node} has a fault at the end of its burn-in: ${faults.join('; ')}.`);
}
