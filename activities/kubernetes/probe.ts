// Burn-in Jobs.
import type { JobCheck } from '../../core/checks/job.js';
import { ARM, isArmed, jobEnd, PROBE_NAMESPACE, probeName, unarmedJob } from '../../core/checks/probe.js';
import { probeBlockers, probeResult } from '../../core/checks/probe-progress.js';
import { messageOf } from '../../core/errors.js';
import { type Claim, currentNode } from '../../core/gate/lock.js';
import { controllerOf, type KubePod, nameOf } from '../../core/kubernetes/objects.js';
import type { Pass, Report } from '../../core/run/pass.js';
import type { CheckResult } from '../../core/run/record.js';
import type { Api } from './api.js';
import { tolerating } from './errors.js';
import type { Leftovers } from './leftovers.js';
import { againOnConflict, watchNode } from './node.js';
import { watchForNews } from './pass.js';
import { EVENTS, JOBS, NAMESPACES, NODES, PODS } from './resources.js';
import { Watches } from './watches.js';

export interface Probe {
  namespace: string;
  name: string;
  uid: string;
}

const LOG_LINES = 50;
const LOG_CHARACTERS = 8000;

async function ensureNamespace(api: Api, name: string): Promise<void> {
  if (await api.get(NAMESPACES, { name })) return;
  const metadata = { name, labels: { 'app.kubernetes.io/managed-by': 'haulout' } };
  await tolerating([409], api.create(NAMESPACES, {}, { metadata }));
}

/** `id` tells the run's Jobs apart. */
export async function startProbe(
  { api }: { api: Api },
  input: Claim & { id: string; check: JobCheck },
): Promise<Probe> {
  const address = { namespace: PROBE_NAMESPACE, name: probeName(input, input.id) };
  return againOnConflict(async () => {
    const node = currentNode(await api.get(NODES, { name: input.node }), input);
    await ensureNamespace(api, address.namespace);
    const job =
      (await api.get(JOBS, address)) ??
      (await api.create(JOBS, { namespace: address.namespace }, unarmedJob(node, input, input.id, input.check)));
    const { uid, resourceVersion } = job.metadata;
    if (isArmed(job)) return { ...address, uid };
    if (jobEnd(job)) throw new Error(`The Job ${nameOf(job)} expired before it was started, and is being removed.`);
    await api.patch(JOBS, address, { metadata: { resourceVersion }, spec: ARM });
    return { ...address, uid };
  });
}

/** A log that cannot be had does not change the verdict. */
async function tailOf(api: Api, { metadata: { namespace, name } }: KubePod): Promise<Record<string, string>> {
  try {
    const query = { tailLines: LOG_LINES, limitBytes: 1 << 20 };
    return { log: (await api.getText(PODS, { namespace, name, subresource: 'log' }, query)).slice(-LOG_CHARACTERS) };
  } catch (error) {
    api.signal.throwIfAborted();
    return { logError: messageOf(error) };
  }
}

export function awaitProbe(
  { api }: { api: Api },
  input: Claim & Pass & { probe: Probe },
): Promise<Report<CheckResult | null>> {
  const { namespace, name, uid } = input.probe;
  return Watches.during(api, async (watches) => {
    const [node, jobs, events] = await Promise.all([
      watchNode(watches, input.node),
      watches.mirror(JOBS, { namespace, fieldSelector: `metadata.name=${name}` }),
      watches.mirror(EVENTS, { namespace, fieldSelector: 'type=Warning' }),
    ]);
    const selection = { namespace, labelSelector: `job-name=${name}` };
    const pods = await watches.mirror(PODS, selection);
    const ours = (pod: KubePod): boolean => controllerOf(pod)?.uid === uid;
    return watchForNews<CheckResult | null>(watches, input, async () => {
      const job = jobs.items.find(({ metadata }) => metadata.uid === uid);
      // The Job's watch can run ahead of the pod's.
      const pod = (job && jobEnd(job) ? (await api.list(PODS, selection)).items : pods.items).find(ours);
      const view = { node: currentNode(node(), input), name: `${namespace}/${name}`, job, pod, events: events.items };
      const result = probeResult(view);
      if (!result) return { outcome: null, blockers: probeBlockers(view) };
      const evidence = { ...result.evidence, ...(pod && (await tailOf(api, pod))) };
      return { done: true, outcome: { ...result, evidence }, blockers: [] };
    });
  });
}

export const probesToRemove: Leftovers = async (api, labelSelector) => {
  const { items } = await api.list(JOBS, { labelSelector });
  return items.map(
    ({ metadata: { namespace, name, uid } }) =>
      () =>
        api.delete(JOBS, { namespace, name }, { preconditions: { uid } }),
  );
};
