// The input of each workflow.
import * as z from 'zod';
import { paramsSchema } from '../commands/params.js';
import { objectName, reason, section, text, who } from '../input/fields.js';
import { assumeSchema } from '../steps/unknown.js';
import { sectionsSchema } from './sections.js';

/** What every workflow on one node takes. */
export const nodeFields = {
  node: objectName.describe('The name of the Node.'),
  by: who.optional(),
  cluster: text(100)
    .optional()
    .describe("The UID of `kube-system`. Another cluster's worker refuses. The CLI sets it."),
};

export const retryOf = text(100)
  .optional()
  .describe("The run ID of the node's last run, to go on from where that one failed.");

const heldRunFields = {
  takeOver: z.boolean().optional().describe('Go on even where someone else holds the node. Default: false.'),
  profile: text(100).optional().describe("A profile from the worker's settings."),
  retryOf,
};

export const holdInput = z.strictObject({ ...nodeFields, reason });

export const isolateInput = z.strictObject({ cluster: nodeFields.cluster });

export const releaseInput = z.strictObject({
  ...nodeFields,
  force: z.boolean().optional().describe('Record a re-verify on a node that is not held. Default: false.'),
});

export const drainInput = z.strictObject({ ...nodeFields, drain: sectionsSchema.shape.drain, retryOf });

export const maintainInput = z.strictObject({
  ...{ ...nodeFields, reason, ...heldRunFields, ...sectionsSchema.shape },
  params: section(paramsSchema).describe('Values, as text, for every command that declares them. Default: none.'),
  assume: assumeSchema.optional(),
});

export const verifyInput = z.strictObject({ ...nodeFields, ...heldRunFields, burnIn: sectionsSchema.shape.burnIn });

export type MaintainInput = z.output<typeof maintainInput>;
