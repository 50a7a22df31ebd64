import * as z from 'zod';
import { text } from '../base/input/fields.js';

/** Says what started a run. Rollouts and triggers pass it as the second argument; a person's run has none. */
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
