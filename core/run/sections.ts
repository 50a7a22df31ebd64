import * as z from 'zod';
import { type Check, checksSchema, withImplied } from '../checks/index.js';
import { LEVELS } from '../checks/loan.js';
import { PROBE_NAMESPACE } from '../checks/probe.js';
import { type DrainOptions, drainSchema } from '../drain/options.js';
import { positiveDuration, section, shortName } from '../input/fields.js';
import { type Step, stepsSchema } from '../steps/index.js';

const burnInSchema = z.strictObject({
  timeout: positiveDuration.optional().describe('Fail as `BurnInFailed` after this long. Default: no limit.'),
  checks: checksSchema
    .min(1, 'must have at least one check')
    .optional()
    .describe('They run side by side, and all must pass. `ready` is always among them. Default: one `signal` check.'),
  namespace: shortName.optional().describe(`Where probe pods run. Only in a profile. Default: \`${PROBE_NAMESPACE}\`.`),
  podSecurity: z
    .enum(LEVELS)
    .optional()
    .describe('The Pod Security level that the namespace has while they run. Only in a profile. Default: its own.'),
});

export const profileSchema = z.strictObject({
  before: section(stepsSchema).describe('Steps before the drain.'),
  drain: section(drainSchema).describe('How to drain.'),
  work: section(stepsSchema).describe('Steps on the drained node, in order.'),
  burnIn: section(burnInSchema).describe('How to prove the node.'),
  afterRelease: section(checksSchema).describe('Checks once the node is back in service.'),
  finally: section(stepsSchema).describe('Steps at the end, however the run ends, once `before` has begun.'),
});

function refuse(context: z.RefinementCtx, path: PropertyKey[], fields: Record<string, unknown>): void {
  for (const key of Object.keys(fields).filter((each) => fields[each])) {
    context.addIssue({ code: 'custom', path: [...path, key], message: "may be set only in a profile of the worker's" });
  }
}

function refusePrivileges(context: z.RefinementCtx, path: PropertyKey[], checks: Check[] = []): void {
  for (const [index, { job }] of checks.entries()) {
    refuse(context, [...path, index, 'job'], { privileged: job?.privileged, template: job?.template });
  }
}

const { burnIn: anyBurnIn, afterRelease: anyAfterRelease } = profileSchema.shape;

/** What input overrides: a profile's sections, less whatever would give its author the run of a node or a namespace. */
export const sectionsSchema = profileSchema.extend({
  burnIn: anyBurnIn.superRefine(({ namespace, podSecurity, checks } = {}, context) => {
    refuse(context, [], { namespace, podSecurity });
    refusePrivileges(context, ['checks'], checks);
  }),
  afterRelease: anyAfterRelease.superRefine((checks, context) => refusePrivileges(context, [], checks)),
});

export type Sections = z.output<typeof profileSchema>;

export interface Plan {
  before: Step[];
  drain: DrainOptions;
  work: Step[];
  burnIn: z.output<typeof burnInSchema> & { checks: Check[] };
  afterRelease: Check[];
  finally: Step[];
}

/** The RuntimeClasses of the handlers that the steps set. Undefined where no step changes handlers. */
export function classesMadeBy({ before, work }: Pick<Plan, 'before' | 'work'>): string[] | undefined {
  const changes = [...before, ...work].flatMap(({ runtime }) => runtime ?? []);
  const handlers = new Map(changes.flatMap((change) => Object.entries(change.handlers)));
  return changes.length > 0 ? [...handlers.keys()].filter((name) => handlers.get(name)) : undefined;
}

/** Input overrides the profile: objects by key, lists whole. The site's drain rules always follow the run's own. */
export function resolvePlan(site: DrainOptions = {}, profile: Sections, input: Sections): Plan {
  const drain = { ...profile.drain, ...input.drain };
  const burnIn = { ...profile.burnIn, ...input.burnIn };
  const steps = { before: input.before ?? profile.before ?? [], work: input.work ?? profile.work ?? [] };
  return {
    ...steps,
    drain: {
      ...site,
      ...drain,
      rules: [...(drain.rules ?? []), ...(site.rules ?? [])],
      essential: [...(drain.essential ?? []), ...(site.essential ?? [])],
    },
    burnIn: { ...burnIn, checks: withImplied(burnIn.checks ?? [{ signal: {} }], classesMadeBy(steps)) },
    afterRelease: input.afterRelease ?? profile.afterRelease ?? [],
    finally: input.finally ?? profile.finally ?? [],
  };
}
