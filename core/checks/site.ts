// Where a plan's probes run, and which probes those are.
import { HauloutError } from '../errors.js';
import type { Plan } from '../run/sections.js';
import { isolationLabelOf, namespaceOf, type Settings } from '../settings.js';
import type { Check } from './index.js';
import { jobProbe } from './job.js';
import type { Level } from './loan.js';
import { PROBE_NAMESPACE, type ProbePlan } from './probe.js';
import { runtimeClassProbe } from './runtime-class.js';
import { DEFAULT_PROBE_IMAGE } from './settings.js';
import { volumeProbes } from './volume.js';

export interface Site {
  namespace: string;
  /** The Pod Security level to borrow. */
  level?: Level;
  image: string;
  labels: Record<string, string>;
}

/** Throws where the settings cannot serve the plan's checks. */
export function siteOf(settings: Settings, { burnIn, afterRelease }: Plan): Site {
  const { namespace = PROBE_NAMESPACE, podSecurity: level } = burnIn;
  const refuse = (cause: string): Error => new HauloutError('InvalidSettings', `${cause}. Nothing was changed.`);
  if (level && (namespace.startsWith('kube-') || namespace === namespaceOf(settings))) {
    const whose = namespace.startsWith('kube-') ? "Kubernetes's" : "Haulout's";
    throw refuse(`The profile would relabel the namespace ${namespace} as ${level}, but that is ${whose} own`);
  }
  if (!settings.prometheus && [...burnIn.checks, ...afterRelease].some(({ prometheus }) => prometheus)) {
    throw refuse("A prometheus check needs prometheus.url in the worker's settings");
  }
  return { namespace, level, image: settings.probes?.image ?? DEFAULT_PROBE_IMAGE, labels: isolationLabelOf(settings) };
}

/** `checks` are all of its section. */
export function probesOf({ job, runtimeClass, volume }: Check, { image }: Site, checks: Check[]): ProbePlan[] {
  if (job) return [jobProbe(job)];
  if (runtimeClass) return [runtimeClassProbe(runtimeClass, image)];
  const withSelinux = checks.some(({ selinux }) => selinux);
  return volume ? volumeProbes(volume, image, withSelinux) : [];
}
