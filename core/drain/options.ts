import * as z from 'zod';
import { WAIVABLE } from '../base/blockers.js';
import { duration, flag, labelSelector, positiveDuration, shortName, text } from '../base/input/fields.js';

const podMatch = {
  namespace: shortName.optional().describe('Default: every namespace.'),
  selector: labelSelector.optional().describe("A label selector in kubectl's syntax. Default: every pod."),
};

const ruleSchema = z
  .strictObject({
    name: text(63).optional().describe('Shown in plans and waivers.'),
    ...podMatch,
    action: z.enum(['evict', 'skip', 'wait']).optional().describe('`wait` lets the pod finish. Default: `evict`.'),
    wave: z
      .int()
      .min(-1000)
      .max(1000)
      .optional()
      .describe('Lower waves are gone before higher ones start. Default: 0.'),
    deadline: positiveDuration.optional().describe('With `wait`: evict this long after the cordon. Default: never.'),
    waive: z.array(z.enum(WAIVABLE)).optional().describe('Blockers that never stop these pods.'),
  })
  .refine(({ action, deadline }) => !deadline || action === 'wait', 'a deadline needs the action "wait"')
  .refine(({ action, wave, waive }) => (action ?? wave ?? waive) !== undefined, 'needs an action, a wave or waive');

export const drainSchema = z.strictObject({
  deleteEmptyDirData: flag('Evict pods with `emptyDir` volumes, losing that data. Default: false.'),
  force: flag('Evict pods that no controller will recreate. Default: false.'),
  ignoreDaemonSets: flag('Leave DaemonSet pods without asking. Default: true.'),
  surge: flag('Add a replica to a Deployment whose budget can never open, until the drain ends. Default: false.'),
  honourDoNotEvict: flag('Wait for pods that Karpenter or the cluster autoscaler may not evict. Default: false.'),
  gracePeriod: z
    .int()
    .max(31_536_000)
    .optional()
    .describe("Seconds for each pod to stop. Default, or negative: the pod's own."),
  podSelector: labelSelector.optional().describe('Drain only these pods.'),
  timeout: duration.optional().describe('Fail as `DrainBlocked` after this long. Default, or `0s`: no limit.'),
  rules: z.array(ruleSchema).max(100).optional().describe('Order, skip, wait for or waive, by namespace and label.'),
  essential: z
    .array(z.strictObject(podMatch))
    .max(100)
    .optional()
    .describe("More pods that the run itself needs, such as Temporal's database."),
});

export type DrainOptions = z.output<typeof drainSchema>;
export type DrainRule = z.output<typeof ruleSchema>;

/** The settings' drain options for a run that nobody watches. By default it leaves alone what an autoscaler would. */
export const unattendedDrain = (defaults: DrainOptions = {}): DrainOptions => ({ honourDoNotEvict: true, ...defaults });
