import { daemonSetOf, judgePod } from '../../../core/drain/verdict.js';
import { HauloutError } from '../../../core/errors.js';
import { readLock } from '../../../core/gate/lock.js';
import type { KubeNode } from '../../../core/kubernetes/objects.js';
import { matchesSelector } from '../../../core/kubernetes/selector.js';
import { type Candidate, type Cause, compact, type Fleet, fleetOf, type Load } from '../../../core/rollout/fleet.js';
import { MAX_NODES, type RolloutInput } from '../../../core/rollout/input.js';
import { reasonToSkip, type Task, taskOf } from '../../../core/rollout/task.js';
import type { Settings } from '../../../core/settings.js';
import type { ActivityContext } from '../../context.js';
import type { Runs } from '../../temporal/runs.js';
import type { Api } from '../api.js';
import { NODES, PODS } from '../resources.js';
import { ALL_NODES, RUNNING_PODS } from '../shared.js';

/** A dry run has no Temporal to ask, so to it every lock is busy. */
export interface Lookout {
  api: Api;
  runs?: Pick<Runs, 'hasClosed'>;
}

/** Leaves room in one payload of Temporal's for the times and causes that the nodes will gain. */
const MAX_FLEET_BYTES = 1_000_000;

export async function skipOf({ runs }: Lookout, node: KubeNode, task: Task): Promise<Cause | undefined> {
  const lock = readLock(node);
  return reasonToSkip(node, task, lock !== null && ((await runs?.hasClosed(lock)) ?? false));
}

async function loadsOf(api: Api, { maintenance }: Task): Promise<Map<string, Load>> {
  const loads = new Map<string, Load>();
  if (!maintenance) return loads;
  await api.list(PODS, { fieldSelector: RUNNING_PODS.fieldSelector }, (pod) => {
    const daemonSets = new Set([daemonSetOf(pod) ?? []].flat());
    const { action, deadlineMs } = judgePod(pod, { options: maintenance.drain, daemonSets, waivers: [] });
    const [node = '', leaves] = [pod.spec?.nodeName, action === 'evict'];
    const { pods = 0, slow = false } = loads.get(node) ?? {};
    loads.set(node, { pods: pods + Number(leaves), slow: slow || deadlineMs !== undefined });
    return { metadata: { name: '', uid: '', resourceVersion: '' } };
  });
  return loads;
}

function choose(nodes: KubeNode[], { selector, nodes: names }: RolloutInput, server: string): KubeNode[] {
  const wanted = new Set(names);
  const chosen = nodes.filter(({ metadata }) =>
    selector === undefined ? wanted.delete(metadata.name) : matchesSelector(selector, metadata.labels),
  );
  if (chosen.length === 0) {
    const which = selector === undefined ? 'none of these nodes' : `no node that matches ${selector}`;
    throw new HauloutError('NodeNotFound', `The cluster at ${server} has ${which}. Nothing was changed.`);
  }
  return chosen;
}

/** The rollout's nodes in their order. It changes nothing. */
export async function survey(
  lookout: Lookout,
  settings: Settings,
  input: RolloutInput,
): Promise<{ task: Task; fleet: Fleet; nodes: KubeNode[] }> {
  const { api } = lookout;
  const task = taskOf(settings, input);
  const [{ items: nodes }, loads] = await Promise.all([api.list(NODES, {}, ALL_NODES.trim), loadsOf(api, task)]);
  const candidates: Candidate[] = [];
  for (const node of choose(nodes, input, api.server)) {
    candidates.push({ node, load: loads.get(node.metadata.name), skip: await skipOf(lookout, node, task) });
  }
  const fleet = fleetOf(candidates, { nodes, prefix: task.prefix, budget: settings.budget }, input.rollout);
  const found = new Set(fleet.members.map(({ node }) => node));
  const cause = { type: 'NodeNotFound', message: 'the cluster has no such node' };
  for (const node of new Set(input.nodes)) {
    if (!found.has(node)) fleet.members.push({ node, uid: '', state: 'skipped', cause });
  }
  compact(fleet);
  if (fleet.members.length > MAX_NODES || JSON.stringify(fleet).length > MAX_FLEET_BYTES) {
    throw new HauloutError(
      'InvalidInput',
      `A rollout takes at most ${MAX_NODES} nodes, and fewer with very long names; this has ${fleet.members.length}. ` +
        'Split it by a label. Nothing was changed.',
    );
  }
  return { task, fleet, nodes };
}

/** Everything that a rollout pins at its start. */
export interface RolloutBeginning {
  cluster: string;
  settings: Pick<Settings, 'prometheus' | 'notify'>;
  task: Task;
  fleet: Fleet;
}

export async function beginRollout(
  context: ActivityContext,
  { input }: { input: RolloutInput },
): Promise<RolloutBeginning> {
  const settings = await context.settings();
  const { prometheus, notify } = settings;
  const { task, fleet } = await survey(context, settings, input);
  return { cluster: context.cluster, settings: { prometheus, notify }, task, fleet };
}
