// What host steps read from a Node and write on it. Every export is an activity.
import { sameNode } from '../../core/gate/change.js';
import { holdChange } from '../../core/gate/hold.js';
import { type Claim, currentNode } from '../../core/gate/lock.js';
import { type Hold, readGate } from '../../core/gate/state.js';
import { isOwnClass, runtimeChange, runtimeClass } from '../../core/host/labels.js';
import type { HostResult } from '../../core/host/result.js';
import type { Handler, Runtime } from '../../core/host/runtime.js';
import type { Pass, Report } from '../../core/run/pass.js';
import { type Boot, bootOf, rebootPending } from '../../core/steps/reboot.js';
import type { Api } from './api.js';
import { againOnConflict, numberStep, watchNode } from './node.js';
import { watchForNews } from './pass.js';
import { NODES, RUNTIME_CLASSES } from './resources.js';
import { Watches } from './watches.js';

export async function readBoot({ api }: { api: Api }, claim: Claim): Promise<Boot> {
  return bootOf(sameNode(await api.get(NODES, { name: claim.node }), claim));
}

/** Gives the new boot ID. */
export function awaitReboot(
  { api }: { api: Api },
  input: Claim & Pass & { fromBootId: string },
): Promise<Report<string>> {
  return Watches.during(api, async (watches) => {
    const node = await watchNode(watches, input.node);
    return watchForNews(watches, input, () => {
      const boot = bootOf(currentNode(node(), { ...input, hold: null }));
      const message = rebootPending(boot, input.fromBootId);
      const fix = "If this lasts, look at the machine's console.";
      const blockers = message ? [{ type: 'Rebooting', object: input.node, message, fix, needsDecision: false }] : [];
      return { done: !message, outcome: boot.bootId, blockers };
    });
  });
}

/** Tells whether the RuntimeClass is Haulout's. Someone else's stays as it is. */
function keepClass(api: Api, prefix: string, name: string, handler: Handler): Promise<boolean> {
  return againOnConflict(async () => {
    const found = await api.get(RUNTIME_CLASSES, { name });
    if (found && !isOwnClass(found)) return false;
    const body = runtimeClass(prefix, name, handler, found);
    await (found ? api.patch(RUNTIME_CLASSES, { name }, body) : api.create(RUNTIME_CLASSES, {}, body));
    return true;
  });
}

/** Writes the labels, the digest and the RuntimeClasses, and gives the names of those that are someone else's. */
export async function publishRuntime(
  { api }: { api: Api },
  input: Claim & Pick<HostResult, 'handlers' | 'digest'> & { runtime?: Runtime },
): Promise<string[]> {
  // The host has changed, so the cluster must learn of it whatever became of the hold.
  const claim = { ...input, hold: null };
  currentNode((await numberStep(api, claim, (node) => runtimeChange(node, input.prefix, input))).node, claim);
  const foreign: string[] = [];
  for (const [name, handler] of Object.entries(input.runtime?.handlers ?? {})) {
    if (!handler || !input.handlers?.includes(name)) continue;
    if (!(await keepClass(api, input.prefix, name, handler))) foreign.push(name);
  }
  return foreign;
}

/** A hold that is there already stays. */
export async function holdBrokenNode({ api }: { api: Api }, input: Claim & { wanted: Hold }): Promise<void> {
  await numberStep(api, input, (node) => {
    const { hold, taints } = readGate(node, input.prefix);
    return holdChange(node, input.prefix, hold && taints.length > 0 ? hold : input.wanted);
  });
}
