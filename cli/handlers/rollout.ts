import { HauloutError } from '../../core/base/errors.js';
import { rolloutInput } from '../../core/contract/inputs.js';
import { decisionSchema } from '../../core/contract/messages.js';
import { progressLine, type RolloutStatus } from '../../core/rollout/status.js';
import type { Invocation } from '../action.js';
import { Connections } from '../connections.js';
import type { ClusterFlags, RunFlags } from '../flags.js';
import { readInput } from '../input.js';
import { rolloutText } from '../print/rollout.js';

interface StartFlags extends RunFlags, Partial<Record<'selector' | 'reason' | 'profile' | 'maxUnavailable', string>> {
  param?: Record<string, string>;
}

const remote = (): Promise<typeof import('../remote-rollout.js')> => import('../remote-rollout.js');

export async function start({ flags, output }: Invocation<StartFlags>): Promise<void> {
  const { by, selector, reason, profile, param: params, maxUnavailable: most } = flags;
  const rollout = { maxUnavailable: /^\d+$/.test(most ?? '') ? Number(most) : most };
  const input = await readInput(rolloutInput, { by, selector, reason, profile, params, rollout }, flags.file);
  await Connections.during(flags, async (connections) => {
    if (flags.dryRun) return (await import('./rollout-plan.js')).dryRun(connections, input, output);
    const started = await (
      await import('../start.js')
    ).begin(connections, { workflow: 'rolloutNodes', input, flags, output });
    if (started) await (await remote()).followRollout(started, output);
  });
}

export function status({ args: [name = ''], flags, output }: Invocation<{ follow?: boolean }>): Promise<void> {
  return Connections.during({}, async (connections) => {
    const { findRollout, followRollout, runsInFlight } = await remote();
    const found = await findRollout(await connections.temporal(), name);
    if (flags.follow && !found.status.endedAt) return followRollout(found, output);
    output.result(found.status, rolloutText(found.status, await runsInFlight(found.temporal, found.status)));
  });
}

export async function steer(
  { args: [name = ''], flags, output }: Invocation<ClusterFlags & { by?: string; note?: string }>,
  signal: string,
): Promise<void> {
  const payload = await readInput(decisionSchema, { by: flags.by, note: flags.note });
  await Connections.during(flags, async (connections) => {
    const { findRollout } = await remote();
    const before = await findRollout(await connections.temporal(), name);
    if (before.status.endedAt) throw new HauloutError('NoRun', `${name} has ended. ${before.status.message ?? ''}`);
    await before.handle.signal(signal, payload);
    const { status: after } = await findRollout(before.temporal, name);
    const latest = ({ ignored }: RolloutStatus): string | undefined => ignored.at(-1)?.at;
    const refusal = latest(after) === latest(before.status) ? undefined : after.ignored.at(-1);
    // To pause what is paused is no error, so that a script can say it twice.
    if (refusal?.signal === signal && after.phase === 'stopping' && signal !== 'stop') {
      throw new HauloutError('NotWaiting', `${refusal.reason} Nothing was changed.`);
    }
    const { workflowId, phase, counts } = after;
    output.result({ workflowId, phase, counts }, progressLine(after));
  });
}
