import * as z from 'zod';
import { text } from '../base/input/fields.js';

/** The second argument of a run that a rollout or a trigger started. A run without one is a person's. */
export const originSchema = z.strictObject({
  /**
   * When the run queues for the cluster's budget: `before-drain` holds a faulty node at once, `before-hold` leaves a
   * healthy one in service meanwhile, and with `given` a rollout has the slot for it.
   */
  slot: z.enum(['before-drain', 'before-hold', 'given']),
  /** The workflow ID of its rollout. */
  rollout: text(1000).optional(),
  /** The name of its trigger. */
  trigger: text(100).optional(),
});

export type Origin = z.output<typeof originSchema>;
