// What a rollout does to each node, and whether a node is due for it.
import { HauloutError } from '../base/errors.js';
import { fingerprint } from '../base/fingerprint.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import { readyChecksOf } from '../checks/index.js';
import { hasVersions } from '../checks/readiness.js';
import type { ReadyCheck } from '../checks/ready.js';
import { type DrainOptions, unattendedDrain } from '../drain/options.js';
import { startBlockers } from '../gate/acquire.js';
import { prefixOf } from '../gate/settings.js';
import { describeHold, readGate } from '../gate/state.js';
import { hostPolicyOf } from '../host/policy.js';
import { profileOf, resolvePlan } from '../profile/plan.js';
import { type BurnInPreflight, burnInPreflightOf, probeEnvironmentOf } from '../profile/preflight.js';
import type { Cause } from '../rollout/fleet.js';
import type { RolloutOptions } from '../rollout/options.js';
import { planSteps } from '../steps/plan.js';
import type { RolloutInput } from './inputs.js';
import type { Settings } from './settings.js';

interface Recipe {
  profile?: string;
  commands: string[];
}

export interface RolloutTask extends Pick<RolloutOptions, 'windows' | 'alerts'>, Pick<RolloutInput, 'by' | 'reason'> {
  prefix: string;
  /** Missing for a change of containerd alone. */
  maintenance?: { drain: DrainOptions; preflight: BurnInPreflight };
  /** A node that has the versions of these is skipped. */
  versions: ReadyCheck[];
  /** Its work changes the machine with nobody there. */
  automatic?: boolean;
  /** What each node's run takes from the settings. */
  recipe?: Recipe & { fingerprint: string };
}

export const recipeFingerprint = ({ profiles, commands }: Settings, recipe: Recipe): string =>
  fingerprint([recipe.profile && profiles?.[recipe.profile], recipe.commands.map((name) => commands?.[name])]);

const invalid = (problem: string): HauloutError =>
  new HauloutError('InvalidInput', `The input is invalid: ${problem}. Nothing was changed.`);

/** Refuses whatever each node's run would refuse for the input or the settings. */
export function rolloutTaskOf(settings: Settings, input: RolloutInput): RolloutTask {
  const { windows, alerts, skipCurrent = true } = input.rollout ?? {};
  if (alerts && !settings.prometheus) throw invalid("rollout.alerts: needs prometheus.url in the worker's settings");
  const common = { windows, alerts, by: input.by, reason: input.reason, prefix: prefixOf(settings) };
  if (input.runtime ?? input.registry) {
    hostPolicyOf(settings);
    return { ...common, versions: [], automatic: true };
  }
  const profile = profileOf(settings, input.profile);
  if (!input.burnIn?.checks && !profile.burnIn?.checks) {
    throw invalid(
      'burnIn.checks: a rollout must name its checks, here or in its profile, such as [{"ready": {}}]; ' +
        'the default would wait for a verdict on every node',
    );
  }
  const plan = resolvePlan(unattendedDrain(settings.drain), profile, input);
  const steps = planSteps(settings, plan, { node: 'node', params: input.params });
  const recipe = { profile: input.profile, commands: steps.flatMap(({ step }) => step.command?.name ?? []) };
  const named = readyChecksOf(plan.burnIn.checks).filter((check) => check.kernel ?? check.kubelet ?? check.containerd);
  return {
    ...common,
    maintenance: { drain: plan.drain, preflight: burnInPreflightOf(plan, probeEnvironmentOf(settings, plan)) },
    versions: skipCurrent ? named : [],
    automatic: plan.work.some(({ manual }) => !manual),
    recipe: { ...recipe, fingerprint: recipeFingerprint(settings, recipe) },
  };
}

export const DELETED: Cause = { type: 'NodeNotFound', message: 'it was deleted from the cluster' };

/** Why the rollout passes a node over. `lockIsFree` tells that the run in its lock is known to have closed. */
export function reasonToSkip(node: KubeNode, task: RolloutTask, lockIsFree: boolean): Cause | undefined {
  const { hold, taints } = readGate(node, task.prefix);
  const blockers = startBlockers(node, task.prefix, task);
  const busy = blockers.find(({ type }) => type === 'NodeBusy');
  if (busy && !lockIsFree) return { type: busy.type, message: busy.message };
  if (hold) {
    // The same person may have held it for a fault that this rollout's burn-in would not find.
    const ours = task.maintenance && hold.reason === task.reason && blockers.every((blocker) => blocker === busy);
    return ours ? undefined : { type: 'AlreadyHeld', message: `it is held by ${describeHold(hold)}` };
  }
  if (taints.length > 0) return { type: 'AlreadyHeld', message: "it has the gate's taint, and is not verified yet" };
  const current = task.versions.length > 0 && task.versions.every((check) => hasVersions(node, check));
  return current ? { type: 'UpToDate', message: 'it has the expected versions' } : undefined;
}

/** The workflow that each node gets, and its input but for the node. */
export function childOf(input: RolloutInput): { workflow: string; input: object } {
  const { selector, nodes, rollout, runtime, registry, ...maintenance } = input;
  const asker = { by: input.by, cluster: input.cluster };
  if (runtime) return { workflow: 'applyRuntime', input: { ...asker, runtime } };
  if (registry) return { workflow: 'applyRegistry', input: { ...asker, registry } };
  return { workflow: 'maintainNode', input: maintenance };
}
