// The short form of a record that stays on the Node. docs/record.md gives its format.
import * as z from 'zod';
import { jsonAnnotation, type NodeChange } from '../gate/change.js';
import { OWN } from '../gate/keys.js';
import type { KubeNode } from '../kubernetes/objects.js';
import type { RunRecord } from './record.js';

/** Every watcher of Nodes carries the annotation, so it stays small. */
export const MAX_DIGEST_BYTES = 2048;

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

export type Digest = z.output<typeof digestSchema>;

/** Of the value as JSON, in UTF-8. */
const bytesOf = (value: unknown): number => encodeURIComponent(JSON.stringify(value)).replace(/%../g, '-').length;

function clip(text: string, bytes: number): string {
  if (bytesOf(text) <= bytes) return text;
  const characters = Array.from(text).slice(0, bytes);
  while (characters.length > 0 && bytesOf(`${characters.join('')}…`) > bytes) characters.pop();
  return `${characters.join('')}…`;
}

/** Where not all fit, those that went wrong are the ones kept. */
function brief(entries: Digest['steps'], room: number): Digest['steps'] {
  const fine = ({ outcome }: Digest['steps'][number]): number => Number(outcome === 'done' || outcome === 'passed');
  const all = entries.map(({ kind, outcome }) => ({ kind, outcome }));
  const kept = new Set(all.toSorted((a, b) => fine(a) - fine(b)).slice(0, room));
  return all.filter((entry) => kept.has(entry));
}

/** `scale`, from 1 down to 0, is the share that texts and lists get of their usual room. */
function shortened(record: RunRecord, scale: number): Digest {
  const { workflow, workflowId, runId, by, reason, phase, error, message, phases, steps, checks } = record;
  const text = (value: string): string => clip(value, 60 + Math.floor(240 * scale));
  const room = Math.ceil(12 * scale);
  return {
    ...{ version: 1, workflow, workflowId: text(workflowId), runId, by: text(by), reason: reason && text(reason) },
    ...{ phase, error: error && { type: text(error.type) }, message: message && text(message) },
    phases: phases.slice(-14).map((each) => ({ phase: each.phase, startedAt: each.startedAt })),
    ...{ steps: brief(steps, room), checks: brief(checks, room) },
    counts: {
      ...{ evicted: record.evicted.length, skipped: record.skipped.length, waivers: record.waivers.length },
      ...{ steps: steps.length, checks: checks.length },
    },
  };
}

export function digestOf(record: RunRecord): Digest {
  const candidates = [1, 0.75, 0.5, 0.25].map((scale) => shortened(record, scale));
  return candidates.find((digest) => bytesOf(digest) <= MAX_DIGEST_BYTES) ?? shortened(record, 0);
}

export const digestChange = (digest: Digest): NodeChange => ({ annotations: { [OWN.digest]: JSON.stringify(digest) } });

/** Null where there is none, or none in a form that this version knows. */
export const readDigest = (node: KubeNode): Digest | null =>
  digestSchema.safeParse(jsonAnnotation(node.metadata.annotations, OWN.digest)).data ?? null;

/** One line: who, why, and how it ended. */
export function describeDigest({ workflowId, by, reason, phase, error, phases }: Digest): string {
  const how = phase === 'failed' && error ? `failed (${error.type})` : phase;
  return `${workflowId}, by ${by}${reason ? ` (${reason})` : ''}, ended as ${how} at ${phases.at(-1)?.startedAt ?? '?'}`;
}
