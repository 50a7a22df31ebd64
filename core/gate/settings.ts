import * as z from 'zod';
import { objectName } from '../base/input/fields.js';
import { DEFAULT_PREFIX } from './keys.js';

export const gateSchema = z.strictObject({
  prefix: objectName.optional().describe(`Of the gate's keys. Default: \`${DEFAULT_PREFIX}\`.`),
});

export type GateSettings = z.output<typeof gateSchema>;

export const prefixOf = (settings: { gate?: GateSettings }): string => settings.gate?.prefix ?? DEFAULT_PREFIX;
