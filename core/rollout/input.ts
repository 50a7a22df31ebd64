import * as z from 'zod';
import { limitsSchema, share } from '../budget/settings.js';
import { registrySchema } from '../host/registry.js';
import { runtimeSchema } from '../host/runtime.js';
import { labelSelector, objectName, positiveDuration, reason, section } from '../input/fields.js';
import { orShort } from '../input/short-forms.js';
import { maintainInput } from '../run/inputs.js';
import { sectionsSchema } from '../run/sections.js';
import { alertsSchema } from './brakes.js';
import { windowSchema } from './windows.js';

export const MAX_NODES = 5000;
/** Of nodes in flight, whatever the input allows. Temporal takes 2,000 children and as many activities. */
export const MAX_WINDOW = 500;

export const rolloutSchema = z.strictObject({
  maxUnavailable: share
    .optional()
    .describe(`How many of its nodes, or what percentage, it works on at once: ${MAX_WINDOW} at most. Default: 1.`),
  canary: z.int().min(0).max(100).optional().describe('How many nodes must pass before any other starts. Default: 1.'),
  limits: limitsSchema,
  maxWaiting: share
    .optional()
    .describe('How many of those in flight may be nodes with jobs to wait for. Default: half, and at least 1.'),
  maxFailures: z
    .int()
    .min(0)
    .optional()
    .describe('How many nodes may fail before it pauses, counted from the start or the last `resume`. Default: 0.'),
  windows: z
    .array(windowSchema)
    .max(50)
    .optional()
    .describe('Nodes start only within one of these. Default: any time.'),
  alerts: orShort('null', (value) => value ?? {}, alertsSchema)
    .optional()
    .describe("With this key, alerts that fire in the settings' Prometheus hold it back. Default: not asked."),
  skipCurrent: z
    .boolean()
    .optional()
    .describe('Skip nodes that already have every version that the `ready` checks name. Default: true.'),
  skipBlockedAfter: positiveDuration
    .optional()
    .describe('Skip a node that has been blocked for this long. Default: wait for it.'),
});

export type RolloutOptions = z.output<typeof rolloutSchema>;

const { by, cluster, profile, params } = maintainInput.shape;

/** What only a rollout that drains can use. */
const MAINTENANCE = ['profile', 'params', ...Object.keys(sectionsSchema.shape)];

export const rolloutInput = z
  .strictObject({
    selector: labelSelector.optional().describe("The nodes, as a label selector in kubectl's syntax."),
    nodes: z
      .array(objectName)
      .min(1, 'must name a node')
      .max(MAX_NODES, `must name at most ${MAX_NODES} nodes`)
      .optional()
      .describe('The nodes, by name, in place of a selector.'),
    rollout: section(rolloutSchema).describe('How to go through the nodes.'),
    reason: reason.optional().describe('Why. It is written on each Node. Required, but with `runtime` or `registry`.'),
    ...{ by, cluster, profile, params, ...sectionsSchema.shape },
    takeOver: z.literal(false, 'a rollout never takes a node over').optional().describe('Can only be false.'),
    runtime: runtimeSchema.optional().describe('Apply these handlers alone, with no hold and no drain.'),
    registry: registrySchema.optional().describe('Apply these mirrors alone, with no hold and no drain.'),
  })
  .superRefine((input, context) => {
    const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
    if (!input.selector === !input.nodes) refuse('selector', 'give either a selector or nodes');
    if (input.runtime && input.registry) refuse('registry', 'give runtime or registry, or both as steps of work');
    if (input.runtime ?? input.registry) {
      const given = Object.entries<unknown>(input).filter(
        ([key, value]) => MAINTENANCE.includes(key) && value !== undefined,
      );
      for (const [key] of given) refuse(key, 'has no place beside runtime or registry, which apply with no drain');
    } else if (input.reason === undefined) refuse('reason', 'is required');
  });

export type RolloutInput = z.output<typeof rolloutInput>;

/** The workflow that each node gets, and its input but for the node. */
export function childOf(input: RolloutInput): { workflow: string; input: object } {
  const { selector, nodes, rollout, runtime, registry, ...maintenance } = input;
  const asker = { by: input.by, cluster: input.cluster };
  if (runtime) return { workflow: 'applyRuntime', input: { ...asker, runtime } };
  if (registry) return { workflow: 'applyRegistry', input: { ...asker, registry } };
  return { workflow: 'maintainNode', input: maintenance };
}
