import * as z from 'zod';
import { paramsSchema } from '../commands/params.js';
import { shortName } from '../input/fields.js';

export const commandStep = z
  .strictObject({
    name: shortName.describe("One of the `commands` in the worker's settings."),
    params: paramsSchema.optional().describe("Values for this step, over the run's own `params`. Default: none."),
  })
  .describe('Runs a command: on the node, as a Job, or as an HTTP call.');

export type CommandStep = z.output<typeof commandStep>;
