import * as z from 'zod';
import { text } from '../input/fields.js';

const words = z.array(z.string().max(16_384)).max(100);

export const jobCheck = z
  .strictObject({
    image: text(500).regex(/^\S+$/, 'must have no whitespace').describe('The image to run.'),
    command: words.optional().describe("Default: the image's entrypoint."),
    args: words.optional().describe("Default: the image's own."),
  })
  .describe('Runs a Job on the node, once. Exit code 0 passes.');

export type JobCheck = z.output<typeof jobCheck>;
