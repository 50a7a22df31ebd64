// The look at a burn-in before the drain.
import { gatedNote } from '../../../core/checks/daemon-sets.js';
import type { Preflight } from '../../../core/checks/preflight.js';
import { pinned, PROBE_NAMESPACE } from '../../../core/checks/probe.js';
import { gatedBlockers, type ReadyView } from '../../../core/checks/readiness.js';
import type { Target } from '../../../core/gate/change.js';
import { type Claim, currentNode } from '../../../core/gate/lock.js';
import type { KubeNode } from '../../../core/kubernetes/objects.js';
import { type Blocker, compareText } from '../../../core/run/blockers.js';
import type { Pass, Report } from '../../../core/run/pass.js';
import type { Api } from '../api.js';
import { ApiError } from '../errors.js';
import { watchNode } from '../node.js';
import { watchForNews } from '../pass.js';
import { NAMESPACES, NODES } from '../resources.js';
import { Watches } from '../watches.js';
import { ensureProbeNamespace, refusalOfPod } from './admission.js';
import { watchDaemons } from './ready.js';

const gatedIn = ({ daemons }: ReadyView): string[] =>
  daemons.flatMap(({ name, gated }) => (gated ? name : [])).toSorted(compareText);

async function refusals(api: Api, node: KubeNode, prefix: string, { site, templates }: Preflight): Promise<string[]> {
  const pods = templates.map((template) => pinned(template, node, prefix, site.labels));
  const causes = await Promise.all(pods.map((pod) => refusalOfPod(api, site, pod)));
  return [...new Set(causes.flatMap((cause) => cause?.message ?? []))];
}

/** Why probe pods would be refused. */
export async function tryProbes({ api }: { api: Api }, input: Claim & Preflight): Promise<string[]> {
  const node = currentNode(await api.get(NODES, { name: input.node }), input);
  await ensureProbeNamespace(api, input.site.namespace);
  return refusals(api, node, input.prefix, input);
}

/** Waits until the gate keeps off no DaemonSet that a check names, and gives all that do not tolerate it. */
export function checkBurnIn(
  { api }: { api: Api },
  input: Claim & Pass & Pick<Preflight, 'ready'>,
): Promise<Report<string[]>> {
  return Watches.during(api, async (watches) => {
    const [node, viewOf] = await Promise.all([watchNode(watches, input.node), watchDaemons(watches, input)]);
    return watchForNews(watches, input, () => {
      const view = viewOf(currentNode(node(), input));
      const blockers = input.ready.flatMap((check) => gatedBlockers(view, check));
      return { done: blockers.length === 0, outcome: gatedIn(view), blockers };
    });
  });
}

async function previewProbes(api: Api, node: KubeNode, prefix: string, preflight: Preflight): Promise<string[]> {
  const { site, templates } = preflight;
  const toBeMade = async (): Promise<boolean> =>
    site.namespace === PROBE_NAMESPACE && !(await api.get(NAMESPACES, { name: site.namespace }));
  if (templates.length === 0 || (await toBeMade())) return [];
  const found = await refusals(api, node, prefix, { ...preflight, site: { ...site, level: undefined } });
  // A run would borrow the level first.
  return found.filter((message) => !(site.level && message.includes('violates PodSecurity')));
}

/** As far as it can be told without any change. */
export async function previewBurnIn(
  api: Api,
  node: KubeNode,
  target: Target,
  preflight: Preflight,
): Promise<{ gatedDaemonSets: string[]; blockers: Blocker[]; notes: string[] }> {
  const view = (await Watches.during(api, (watches) => watchDaemons(watches, target)))(node);
  const gatedDaemonSets = gatedIn(view);
  const notes = gatedDaemonSets.length > 0 ? [gatedNote(gatedDaemonSets)] : [];
  const refused = await previewProbes(api, node, target.prefix, preflight).catch((error: unknown) => {
    // Whoever previews may have fewer permissions than the worker.
    if (!(error instanceof ApiError && error.lacksPermission)) throw error;
    notes.push(`The probe pods were not tried. ${error.message}`);
    return [];
  });
  const [object, fix] = [preflight.site.namespace, 'Change the check, or what refuses its pod.'];
  const blockers = [
    ...preflight.ready.flatMap((check) => gatedBlockers(view, check)),
    ...refused.map((message) => ({ type: 'ProbeRefused', object, message, fix, needsDecision: true })),
  ];
  return { gatedDaemonSets, blockers, notes };
}
