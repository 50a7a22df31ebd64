import type { Started } from '../../client/start.js';
import { HauloutError } from '../../core/base/errors.js';
import { rolloutInput } from '../../core/contract/inputs.js';
import { decisionSchema } from '../../core/contract/messages.js';
import { progressLine, type RolloutStatus } from '../../core/rollout/status.js';
import type { Invocation } from '../action.js';
import { Connections } from '../connections.js';
import type { ClusterFlags, RunFlags } from '../flags.js';
import { readInput } from '../input.js';
import type { Output } from '../output.js';
import { rolloutText } from '../print/rollout.js';

interface StartFlags extends RunFlags, Partial<Record<'selector' | 'reason' | 'profile' | 'maxUnavailable', string>> {
  param?: Record<string, string>;
}

const rolloutClient = (): Promise<typeof import('../../client/rollout.js')> => import('../../client/rollout.js');

async function followRollout(rollout: Omit<Started, 'polled'>, output: Output): Promise<void> {
  await (await import('../remote-rollout.js')).followRollout(rollout, output);
}

export async function start({ flags, output }: Invocation<StartFlags>): Promise<void> {
  const { by, selector, reason, profile, param: params, maxUnavailable: most } = flags;
  const rollout = { maxUnavailable: /^\d+$/.test(most ?? '') ? Number(most) : most };
  const input = await readInput(rolloutInput, { by, selector, reason, profile, params, rollout }, flags.file);
  await Connections.during(flags, async (connections) => {
    if (flags.dryRun) return (await import('./rollout-plan.js')).dryRun(connections, input, output);
    const started = await (
      await import('../start.js')
    ).startAndAnnounce(connections, { workflow: 'rolloutNodes', input, flags, output });
    if (started) await followRollout(started, output);
  });
}

export function status({ args: [name = ''], flags, output }: Invocation<{ follow?: boolean }>): Promise<void> {
  return Connections.during({}, async (connections) => {
    const { findRollout, runsInFlight } = await rolloutClient();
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
    const { findRollout } = await rolloutClient();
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
