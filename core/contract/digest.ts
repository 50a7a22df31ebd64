// Shortens a run's record to the digest that stays on the Node.
import type { Digest } from '../gate/digest.js';
import type { RunRecord } from './record.js';

/** The digest stays this small, since every client that watches Nodes receives it. */
export const MAX_DIGEST_BYTES = 2048;

/** The size of a value as JSON, in UTF-8. */
const bytesOf = (value: unknown): number => encodeURIComponent(JSON.stringify(value)).replace(/%../g, '-').length;

function clipToBytes(text: string, bytes: number): string {
  if (bytesOf(text) <= bytes) return text;
  const characters = Array.from(text).slice(0, bytes);
  while (characters.length > 0 && bytesOf(`${characters.join('')}…`) > bytes) characters.pop();
  return `${characters.join('')}…`;
}

/** Keeps at most `room` entries, in their order. Where not all fit, those that went wrong are kept. */
function shortenOutcomes(entries: Digest['steps'], room: number): Digest['steps'] {
  const wentWell = ({ outcome }: Digest['steps'][number]): number => Number(outcome === 'done' || outcome === 'passed');
  const all = entries.map(({ kind, outcome }) => ({ kind, outcome }));
  const kept = new Set(all.toSorted((a, b) => wentWell(a) - wentWell(b)).slice(0, room));
  return all.filter((entry) => kept.has(entry));
}

/** Builds a digest. `scale`, from 1 down to 0, is the share of their usual room that texts and lists get. */
function shortened(record: RunRecord, scale: number): Digest {
  const { workflow, workflowId, runId, by, reason, phase, error, message, phases, steps, checks } = record;
  const text = (value: string): string => clipToBytes(value, 60 + Math.floor(240 * scale));
  const room = Math.ceil(12 * scale);
  return {
    version: 1,
    workflow,
    workflowId: text(workflowId),
    runId,
    by: text(by),
    reason: reason && text(reason),
    phase,
    error: error && { type: text(error.type) },
    message: message && text(message),
    phases: phases.slice(-14).map((each) => ({ phase: each.phase, startedAt: each.startedAt })),
    steps: shortenOutcomes(steps, room),
    checks: shortenOutcomes(checks, room),
    counts: {
      evicted: record.evicted.length,
      skipped: record.skipped.length,
      waivers: record.waivers.length,
      steps: steps.length,
      checks: checks.length,
    },
  };
}

/** The fullest digest of a record that fits in `MAX_DIGEST_BYTES`. */
export function digestOf(record: RunRecord): Digest {
  const candidates = [1, 0.75, 0.5, 0.25].map((scale) => shortened(record, scale));
  return candidates.find((digest) => bytesOf(digest) <= MAX_DIGEST_BYTES) ?? shortened(record, 0);
}
