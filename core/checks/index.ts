import * as z from 'zod';
import { oneOf } from '../input/fields.js';
import { jobCheck } from './job.js';
import { signalCheck } from './signal.js';

export const CHECK_KINDS = { signal: signalCheck, job: jobCheck };

export const checksSchema = z
  .array(oneOf(CHECK_KINDS))
  .max(20, 'must have at most 20 checks')
  .refine((checks) => {
    const names = checks.flatMap(({ signal }) => (signal ? [signal.name] : []));
    return names.length < 2 || (new Set(names).size === names.length && !names.includes(undefined));
  }, 'with several signal checks, each needs a name of its own');

export type Check = z.output<typeof checksSchema>[number];
