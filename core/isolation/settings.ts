import * as z from 'zod';
import { text } from '../base/input/fields.js';
import { parseLabel } from '../base/kubernetes/selector.js';

const DEFAULT_ISOLATION_LABEL = 'haulout/isolated=true';

export const isolationSchema = z.strictObject({
  label: text(400)
    .refine((value) => parseLabel(value) !== undefined, 'must be one label, as key=value')
    .optional()
    .describe(
      `Of the pods that the isolation policy selects. Probes carry it. Default: \`${DEFAULT_ISOLATION_LABEL}\`.`,
    ),
});

/** The parts of the settings that the isolation goes by. */
export interface IsolationSettings {
  namespace?: string;
  isolation?: z.output<typeof isolationSchema>;
}

/** The label of isolated pods, ready to spread into `labels` or `matchLabels`. */
export const isolationLabelOf = (settings: IsolationSettings): Record<string, string> =>
  parseLabel(settings.isolation?.label ?? DEFAULT_ISOLATION_LABEL) ?? {};
