import * as z from 'zod';
import { type Check, checksSchema } from '../checks/index.js';
import { type DrainOptions, drainSchema } from '../drain/options.js';
import { positiveDuration, section } from '../input/fields.js';
import { type Step, stepsSchema } from '../steps/index.js';

const burnInSchema = z.strictObject({
  timeout: positiveDuration.optional().describe('Fail as `BurnInFailed` after this long. Default: no limit.'),
  checks: checksSchema
    .min(1, 'must have at least one check')
    .optional()
    .describe('They run side by side, and all must pass. Default: one `signal` check.'),
});

/** What a profile holds, and what input overrides. */
export const sectionsSchema = z.strictObject({
  before: section(stepsSchema).describe('Steps before the drain.'),
  drain: section(drainSchema).describe('How to drain.'),
  work: section(stepsSchema).describe('Steps on the drained node, in order.'),
  burnIn: section(burnInSchema).describe('How to prove the node.'),
  afterRelease: section(checksSchema).describe('Checks once the node is back in service.'),
  finally: section(stepsSchema).describe('Steps at the end, however the run ends, once `before` has begun.'),
});

export type Sections = z.output<typeof sectionsSchema>;

export interface Plan {
  before: Step[];
  drain: DrainOptions;
  work: Step[];
  burnIn: { timeout?: string; checks: Check[] };
  afterRelease: Check[];
  finally: Step[];
}

/** Input overrides the profile: objects by key, lists whole. The site's drain rules always follow the run's own. */
export function resolvePlan(site: DrainOptions = {}, profile: Sections, input: Sections): Plan {
  const drain = { ...profile.drain, ...input.drain };
  const burnIn = { ...profile.burnIn, ...input.burnIn };
  return {
    before: input.before ?? profile.before ?? [],
    drain: {
      ...site,
      ...drain,
      rules: [...(drain.rules ?? []), ...(site.rules ?? [])],
      essential: [...(drain.essential ?? []), ...(site.essential ?? [])],
    },
    work: input.work ?? profile.work ?? [],
    burnIn: { ...burnIn, checks: burnIn.checks ?? [{ signal: {} }] },
    afterRelease: input.afterRelease ?? profile.afterRelease ?? [],
    finally: input.finally ?? profile.finally ?? [],
  };
}
