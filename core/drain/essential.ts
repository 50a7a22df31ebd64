import { isReady, type KubePod } from '../base/kubernetes/objects.js';
import { isTerminating, matchesPod } from './filters.js';
import type { DrainOptions } from './options.js';

const label = (pod: KubePod, key: string): string | undefined => pod.metadata.labels?.[`app.kubernetes.io/${key}`];
const isTemporal = (pod: KubePod): boolean => label(pod, 'name') === 'temporal';

/** Says what the run itself needs this pod for, such as being the last worker. Undefined if it can do without it. */
export function essentialRoleOf(pod: KubePod, everyPod: KubePod[], options: DrainOptions): string | undefined {
  const neighbours = everyPod.filter((other) => other.metadata.namespace === pod.metadata.namespace);
  const replicaElsewhere = neighbours.some(
    (other) =>
      other.spec?.nodeName !== pod.spec?.nodeName &&
      isReady(other) &&
      !isTerminating(other) &&
      ['name', 'component'].every((key) => label(other, key) === label(pod, key)),
  );
  if (label(pod, 'name') === 'haulout') return replicaElsewhere ? undefined : 'the last Haulout worker';
  if (isTemporal(pod)) return replicaElsewhere ? undefined : 'part of Temporal';
  if (options.essential?.some((match) => matchesPod(match, pod))) return 'listed in drain.essential';
  const release = label(pod, 'instance');
  const withTemporal = release && neighbours.some((other) => isTemporal(other) && label(other, 'instance') === release);
  return withTemporal ? 'installed with Temporal, as its store is' : undefined;
}
