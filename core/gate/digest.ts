import * as z from 'zod';
import { jsonAnnotation } from '../base/kubernetes/annotations.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import type { NodeChange } from './change.js';
import { ANNOTATIONS } from './keys.js';

const time = z.iso.datetime();
const outcomes = z.array(z.object({ kind: z.string(), outcome: z.string() }));

const digestSchema = z.object({
  version: z.literal(1),
  workflow: z.string(),
  workflowId: z.string(),
  runId: z.string(),
  by: z.string(),
  reason: z.string().optional(),
  phase: z.string(),
  error: z.object({ type: z.string() }).optional(),
  message: z.string().optional(),
  phases: z.array(z.object({ phase: z.string(), startedAt: time })),
  steps: outcomes,
  checks: outcomes,
  counts: z.object({ evicted: z.int(), skipped: z.int(), waivers: z.int(), steps: z.int(), checks: z.int() }),
});

/** The short summary of a node's last run that stays on the Node, as an annotation. */
export type Digest = z.output<typeof digestSchema>;

/** Writes the digest on the Node. */
export const digestChange = (digest: Digest): NodeChange => ({
  annotations: { [ANNOTATIONS.digest]: JSON.stringify(digest) },
});

/** Reads the Node's digest. Null where there is none, or none in a form that this version knows. */
export const readDigest = (node: KubeNode): Digest | null =>
  digestSchema.safeParse(jsonAnnotation(node, ANNOTATIONS.digest)).data ?? null;

/** Says in one line who started the run, why, and how it ended. */
export function describeDigest({ workflowId, by, reason, phase, error, phases }: Digest): string {
  const how = phase === 'failed' && error ? `failed (${error.type})` : phase;
  return `${workflowId}, by ${by}${reason ? ` (${reason})` : ''}, ended as ${how} at ${phases.at(-1)?.startedAt ?? '?'}`;
}
