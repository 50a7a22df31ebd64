import * as z from 'zod';
import { shortName } from '../base/input/fields.js';
import { paramsSchema } from '../commands/params.js';

export const commandStep = z
  .strictObject({
    name: shortName.describe("One of the `commands` in the worker's settings."),
    params: paramsSchema.optional().describe("Values for this step, over the run's own `params`. Default: none."),
  })
  .describe('Runs a command: on the node, as a Job, or as an HTTP call.');
