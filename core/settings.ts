// haulout.yaml: the policy of one installation.
import * as z from 'zod';
import { budgetSchema } from './budget/settings.js';
import { probeSettings, prometheusSettings } from './checks/settings.js';
import { commandsSchema } from './commands/settings.js';
import { drainSchema } from './drain/options.js';
import { HauloutError } from './errors.js';
import { DEFAULT_PREFIX } from './gate/keys.js';
import { hostPolicySchema } from './host/policy.js';
import { objectName, section, shortName, text } from './input/fields.js';
import { didYouMean } from './input/nearest.js';
import { parseLabel } from './kubernetes/selector.js';
import { notifySchema } from './notify/settings.js';
import { profileSchema, type Sections } from './run/sections.js';
import { checkTriggers, triggersSchema } from './triggers/settings.js';

const DEFAULT_NAMESPACE = 'haulout';
const DEFAULT_ISOLATION_LABEL = 'haulout/isolated=true';

const isolationSchema = z.strictObject({
  label: text(400)
    .refine((value) => parseLabel(value) !== undefined, 'must be one label, as key=value')
    .optional()
    .describe(
      `Of the pods that the isolation policy selects. Probes carry it. Default: \`${DEFAULT_ISOLATION_LABEL}\`.`,
    ),
});

const sections = z.strictObject({
  namespace: shortName.optional().describe(`Haulout's own namespace. Default: \`${DEFAULT_NAMESPACE}\`.`),
  isolation: section(isolationSchema).describe('Isolation between namespaces.'),
  gate: section(
    z.strictObject({ prefix: objectName.optional().describe(`Of the gate's keys. Default: \`${DEFAULT_PREFIX}\`.`) }),
  ),
  drain: section(drainSchema).describe("Defaults for every drain. Its rules follow a run's own."),
  probes: section(probeSettings).describe('The pods that checks run.'),
  prometheus: section(prometheusSettings).describe('Where `prometheus` checks ask. Default: none.'),
  host: section(hostPolicySchema).describe('Steps on the machines themselves. Default: off.'),
  commands: section(commandsSchema).describe('What `command` steps can run, by name. Default: none.'),
  budget: section(budgetSchema).describe('How many nodes rollouts and triggers may have out of service.'),
  notify: section(notifySchema).describe('Who hears of runs, by webhook. Default: nobody.'),
  triggers: section(triggersSchema).describe('What starts runs from events.'),
  profiles: section(z.record(text(100), section(profileSchema))).describe('Named sets of sections.'),
});

export const settingsSchema = sections.superRefine(checkTriggers, { when: ({ issues }) => issues.length === 0 });

export type Settings = z.output<typeof settingsSchema>;

export const prefixOf = (settings: Settings): string => settings.gate?.prefix ?? DEFAULT_PREFIX;

export const namespaceOf = (settings: Settings): string => settings.namespace ?? DEFAULT_NAMESPACE;

/** One label, ready to spread into `labels` or `matchLabels`. */
export const isolationLabelOf = (settings: Settings): Record<string, string> =>
  parseLabel(settings.isolation?.label ?? DEFAULT_ISOLATION_LABEL) ?? {};

export function profileOf({ profiles = {} }: Settings, name: string | undefined): Sections {
  if (name === undefined) return {};
  if (Object.hasOwn(profiles, name)) return profiles[name] ?? {};
  throw new HauloutError(
    'InvalidInput',
    `The input is invalid: profile: the settings have no profile ${JSON.stringify(name)} ` +
      `(${didYouMean(name, Object.keys(profiles))}). Nothing was changed.`,
  );
}
