// What can be known about a burn-in before the drain.
import { classesMadeBy, type Plan } from '../run/sections.js';
import { readyChecksOf } from './index.js';
import type { PodTemplate } from './probe.js';
import type { ReadyCheck } from './ready.js';
import { probesOf, type Site } from './site.js';

export interface Preflight {
  site: Site;
  /** The pods to try with a dry run. */
  templates: PodTemplate[];
  ready: ReadyCheck[];
}

export function preflightOf(plan: Plan, site: Site): Preflight {
  const coming = classesMadeBy(plan) ?? [];
  const templates = [plan.burnIn.checks, plan.afterRelease]
    .flatMap((checks) => checks.flatMap((check) => probesOf(check, site, checks)))
    .map(({ template }) =>
      // A class that a step is yet to make cannot be tried, but the rest of its pod can.
      coming.includes(template.spec.runtimeClassName ?? '')
        ? { ...template, spec: { ...template.spec, runtimeClassName: undefined } }
        : template,
    );
  return { site, templates, ready: readyChecksOf(plan.burnIn.checks) };
}
