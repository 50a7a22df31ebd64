// What the triggers remember about a node. It is kept on the Node, and so outlives restarts and Temporal's retention.
import * as z from 'zod';
import { annotation, jsonAnnotation } from '../base/kubernetes/annotations.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import type { NodeChange } from '../gate/change.js';
import { ANNOTATIONS } from '../gate/keys.js';

const time = z.iso.datetime();

const answerSchema = z.object({
  /** When the event began. The trigger's events up to this time are answered. */
  since: time,
  at: time,
  what: z.string(),
  /** The run ID of the `answerTrigger` that wrote it. */
  token: z.string().optional(),
  /** The workflow ID of the run. */
  run: z.string().optional(),
  outcome: z.string().optional(),
});

const alertSchema = z.object({
  trigger: z.string(),
  /** A fingerprint of its labels. */
  id: z.string(),
  name: z.string(),
  since: time,
  heardAt: time,
  firing: z.boolean(),
});

/** A damaged part reads as empty. */
const ledgerSchema = z.object({
  /** The last answer of each trigger. */
  answers: z.array(answerSchema.extend({ trigger: z.string() })).catch([]),
  /** When runs were started for faults. */
  attempts: z.array(time).catch([]),
  alerts: z.array(alertSchema).catch([]),
});

export type TriggerHistory = z.output<typeof ledgerSchema>;
export type HandledEvent = TriggerHistory['answers'][number];
export type AlertRecord = TriggerHistory['alerts'][number];

export const MAX_TRIGGERS = 50;

export const createdAt = (node: KubeNode): number => Date.parse(node.metadata.creationTimestamp ?? '') || 0;

export function readTriggerHistory(node: KubeNode): TriggerHistory {
  if (annotation(node, ANNOTATIONS.triggers) === undefined) return { answers: [], attempts: [], alerts: [] };
  return ledgerSchema.parse(jsonAnnotation(node.metadata.annotations, ANNOTATIONS.triggers));
}

export const historyChange = (ledger: TriggerHistory): NodeChange => ({
  annotations: { [ANNOTATIONS.triggers]: JSON.stringify(ledger) },
});

export const lastHandled = ({ answers }: TriggerHistory, trigger: string): HandledEvent | undefined =>
  answers.find((answer) => answer.trigger === trigger);

/** Replaces the trigger's answer, or removes it. Those of triggers that are long gone drop off the front. */
export function withHandled(ledger: TriggerHistory, trigger: string, answer: HandledEvent | undefined): TriggerHistory {
  const others = ledger.answers.filter((each) => each.trigger !== trigger);
  return { ...ledger, answers: (answer ? [...others, answer] : others).slice(-MAX_TRIGGERS) };
}
