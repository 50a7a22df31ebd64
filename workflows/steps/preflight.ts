import { type Finding, HauloutError } from '../../core/base/errors.js';
import { secretsOf } from '../../core/commands/secrets.js';
import { POD_FAILED } from '../../core/host/pod-result.js';
import { isOnHost, type PlannedStep } from '../../core/steps/plan.js';
import { isCurable, mayRepair, preflightCallOf } from '../../core/steps/preflight.js';
import { failureOf } from '../run/failure.js';
import type { Run } from '../run/run.js';
import { askHost } from './host.js';

async function refusalsOf(run: Run, planned: PlannedStep): Promise<Finding[]> {
  const call = preflightCallOf(planned);
  if (call) {
    const { error, findings } = await askHost(run, `checks ${planned.place}`, call);
    return error && findings.length === 0 ? [error] : findings;
  }
  const secrets = planned.command && secretsOf(planned.command);
  try {
    if (secrets) await run.call("Check a command's Secrets", (a) => a.checkSecrets({ ...run.claim, secrets }));
    return [];
  } catch (error) {
    const failure = failureOf(error);
    if (failure?.type === 'BadSecret') return [failure];
    throw error;
  }
}

/** Tries each step without changing anything, and fails on all that no earlier step can cure. */
export async function trySteps(run: Run, steps: PlannedStep[]): Promise<void> {
  const { node } = run.claim;
  const down = steps.some(isOnHost) && !(await run.call(`Look at ${node}`, (a) => a.readBoot(run.claim))).ready;
  const refusals: Finding[] = [];
  for (const [index, planned] of steps.entries()) {
    const earlier = steps.slice(0, index);
    if (down && isOnHost(planned) && earlier.some(mayRepair)) {
      run.record.notes.push(`${planned.place} was not checked ahead, since ${node} was not Ready.`);
      continue;
    }
    for (const { type, message } of await refusalsOf(run, planned)) {
      const text = `${planned.place}: ${message}`;
      if (isCurable(type, planned, earlier)) run.record.notes.push(`Left for what comes before it to cure: ${text}`);
      else refusals.push({ type, message: text });
    }
    // No other pod would start either.
    if (refusals.at(-1)?.type === POD_FAILED) break;
  }
  const [first] = refusals;
  if (!first) return;
  const all = refusals.map(({ message }) => message).join(' ');
  throw new HauloutError(first.type, `${all} No step was run, and no pod was evicted.`);
}
