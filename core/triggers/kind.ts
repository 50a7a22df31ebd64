import type * as z from 'zod';
import type { KubeNode } from '../base/kubernetes/objects.js';
import type { TriggerHistory } from './history.js';

/** What an event calls for. A node has at most one `answerTrigger` open in each lane. */
export const EVENT_CATEGORIES = ['fault', 'request', 'join', 'warning'] as const;

export type EventCategory = (typeof EVENT_CATEGORIES)[number];

/** An event, as it shows on a Node. Times are in epoch milliseconds. */
export interface ObservedEvent {
  what: string;
  /** When it began, which is what tells it from the trigger's earlier events. Absent where its answer removes it. */
  since?: number;
  /** How long it must last. */
  forMs?: number;
  /** How late word of its end may come. */
  lagMs?: number;
  /** In place of the trigger's own. */
  profile?: string;
  /** Why it can never be answered. */
  refusal?: string;
}

export interface TriggerContext {
  node: KubeNode;
  history: TriggerHistory;
  prefix: string;
  now: number;
  /** The names of the settings' profiles. */
  profiles: string[];
}

export interface TriggerKind<Schema extends z.ZodType> {
  schema: Schema;
  category: EventCategory;
  /** The trigger's events that the node shows now, answered or not. */
  findEvents: (
    options: z.output<Schema>,
    scene: TriggerContext,
    trigger: { name: string; profile?: string },
  ) => ObservedEvent[];
}
