// Where a plan's probes run, and which probes those are.
import type { Check } from './index.js';
import { jobProbe } from './job.js';
import type { PodSecurityLevel } from './namespace-loan.js';
import type { ProbePlan } from './probe.js';
import { runtimeClassProbe } from './runtime-class.js';
import { volumeProbes } from './volume.js';

export interface ProbeEnvironment {
  namespace: string;
  /** The Pod Security level to borrow. */
  level?: PodSecurityLevel;
  image: string;
  labels: Record<string, string>;
}

/** `checks` are all of its section. */
export function probesOf(
  { job, runtimeClass, volume }: Check,
  { image }: ProbeEnvironment,
  checks: Check[],
): ProbePlan[] {
  if (job) return [jobProbe(job)];
  if (runtimeClass) return [runtimeClassProbe(runtimeClass, image)];
  const withSelinux = checks.some(({ selinux }) => selinux);
  return volume ? volumeProbes(volume, image, withSelinux) : [];
}
