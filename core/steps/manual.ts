import * as z from 'zod';
import { positiveDuration, text } from '../base/input/fields.js';

export const manualStep = z
  .strictObject({
    instructions: text(4000).optional().describe('What the person is to do.'),
    timeout: positiveDuration.optional().describe('Default: no limit.'),
  })
  .describe('Waits for the signal `workCompleted`.');
