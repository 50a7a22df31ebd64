// The look at a burn-in before the drain.
import type { Blocker } from '../../core/base/blockers.js';
import type { KubeNode } from '../../core/base/kubernetes/objects.js';
import { compareText } from '../../core/base/text.js';
import type { WatchInput, WatchResult } from '../../core/base/watch.js';
import { gatedNote } from '../../core/checks/daemon-sets.js';
import { pinToNode, PROBE_NAMESPACE } from '../../core/checks/probe.js';
import { gatedBlockers, type ReadySnapshot } from '../../core/checks/readiness.js';
import type { NodeRef } from '../../core/gate/change.js';
import { type Fence, requireCurrentNode } from '../../core/gate/lock.js';
import type { BurnInPreflight } from '../../core/profile/preflight.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { ApiError } from '../clients/kubernetes/errors.js';
import { watchNode } from '../clients/kubernetes/node.js';
import { NAMESPACES, NODES } from '../clients/kubernetes/resources.js';
import { Watches } from '../clients/kubernetes/watches.js';
import { watchUntilChanged } from '../runtime/watch.js';
import { ensureProbeNamespace, dryRunPod } from './admission.js';
import { watchDaemons } from './ready.js';

const gatedIn = ({ daemons }: ReadySnapshot): string[] =>
  daemons.flatMap(({ name, gated }) => (gated ? name : [])).toSorted(compareText);

async function refusals(
  api: KubernetesApi,
  node: KubeNode,
  prefix: string,
  { site, templates }: BurnInPreflight,
): Promise<string[]> {
  const pods = templates.map((template) => pinToNode(template, node, prefix, site.labels));
  const causes = await Promise.all(pods.map((pod) => dryRunPod(api, site, pod)));
  return [...new Set(causes.flatMap((cause) => cause?.message ?? []))];
}

/** Why probe pods would be refused. */
export async function tryProbes({ api }: { api: KubernetesApi }, input: Fence & BurnInPreflight): Promise<string[]> {
  const node = requireCurrentNode(await api.get(NODES, { name: input.node }), input);
  await ensureProbeNamespace(api, input.site.namespace);
  return refusals(api, node, input.prefix, input);
}

/** Waits until the gate keeps off no DaemonSet that a check names, and gives all that do not tolerate it. */
export function checkBurnIn(
  { api }: { api: KubernetesApi },
  input: Fence & WatchInput & Pick<BurnInPreflight, 'ready'>,
): Promise<WatchResult<string[]>> {
  return Watches.during(api, async (watches) => {
    const [node, viewOf] = await Promise.all([watchNode(watches, input.node), watchDaemons(watches, input)]);
    return watchUntilChanged(watches, input, () => {
      const view = viewOf(requireCurrentNode(node(), input));
      const blockers = input.ready.flatMap((check) => gatedBlockers(view, check));
      return { done: blockers.length === 0, outcome: gatedIn(view), blockers };
    });
  });
}

async function previewProbes(
  api: KubernetesApi,
  node: KubeNode,
  prefix: string,
  preflight: BurnInPreflight,
): Promise<string[]> {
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
  api: KubernetesApi,
  node: KubeNode,
  target: NodeRef,
  preflight: BurnInPreflight,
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
  const object = preflight.site.namespace;
  const fix = 'Change the check, or what refuses its pod.';
  const blockers = [
    ...preflight.ready.flatMap((check) => gatedBlockers(view, check)),
    ...refused.map((message) => ({ type: 'ProbeRefused', object, message, fix, needsDecision: true })),
  ];
  return { gatedDaemonSets, blockers, notes };
}
