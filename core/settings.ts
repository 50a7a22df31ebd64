// haulout.yaml: the policy of one installation.
import * as z from 'zod';
import { drainSchema } from './drain/options.js';
import { HauloutError } from './errors.js';
import { DEFAULT_PREFIX } from './gate/keys.js';
import { objectName, section, text } from './input/fields.js';
import { didYouMean } from './input/nearest.js';
import { type Sections, sectionsSchema } from './run/sections.js';

export const settingsSchema = z.strictObject({
  gate: section(
    z.strictObject({ prefix: objectName.optional().describe(`Of the gate's keys. Default: \`${DEFAULT_PREFIX}\`.`) }),
  ),
  drain: section(drainSchema).describe("Defaults for every drain. Its rules follow a run's own."),
  profiles: section(z.record(text(100), section(sectionsSchema))).describe('Named sets of sections.'),
});

export type Settings = z.output<typeof settingsSchema>;

export const prefixOf = (settings: Settings): string => settings.gate?.prefix ?? DEFAULT_PREFIX;

export function profileOf({ profiles = {} }: Settings, name: string | undefined): Sections {
  if (name === undefined) return {};
  if (Object.hasOwn(profiles, name)) return profiles[name] ?? {};
  throw new HauloutError(
    'InvalidInput',
    `The input is invalid: profile: the settings have no profile ${JSON.stringify(name)} ` +
      `(${didYouMean(name, Object.keys(profiles))}). Nothing was changed.`,
  );
}
