import * as z from 'zod';
import { objectName } from '../base/input/fields.js';
import { DEFAULT_PREFIX } from './keys.js';

export const gateSchema = z.strictObject({
  prefix: objectName.optional().describe(`Of the gate's keys. Default: \`${DEFAULT_PREFIX}\`.`),
});

export type GateSettings = z.output<typeof gateSchema>;

/** The prefix of the gate's taint and annotations. */
export const prefixOf = (settings: { gate?: GateSettings }): string => settings.gate?.prefix ?? DEFAULT_PREFIX;
