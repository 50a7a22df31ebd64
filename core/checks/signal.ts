import * as z from 'zod';
import { flag, shortName } from '../base/input/fields.js';

export const signalCheck = z
  .strictObject({
    name: shortName.optional().describe('Tells several signal checks apart: a verdict names it in `check`.'),
    requireToken: flag("A verdict counts only with this attempt's token. Default: false."),
  })
  .describe('Waits for the signal `burnInCompleted`.');
