import * as z from 'zod';
import { oneOf } from '../input/fields.js';
import { manualStep } from './manual.js';

export const STEP_KINDS = { manual: manualStep };

export const stepsSchema = z.array(oneOf(STEP_KINDS)).max(50, 'must have at most 50 steps');

export type Step = z.output<typeof stepsSchema>[number];
