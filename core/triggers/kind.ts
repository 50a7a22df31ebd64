import type * as z from 'zod';
import type { KubeNode } from '../kubernetes/objects.js';
import type { Ledger } from './ledger.js';

/** What an event calls for. A node has at most one `answerTrigger` open in each lane. */
export const LANES = ['fault', 'request', 'join', 'warning'] as const;

export type Lane = (typeof LANES)[number];

/** An event, as it shows on a Node. Times are in epoch milliseconds. */
export interface Sighting {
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

export interface Scene {
  node: KubeNode;
  ledger: Ledger;
  prefix: string;
  now: number;
  /** The names of the settings' profiles. */
  profiles: string[];
}

export interface Kind<Schema extends z.ZodType> {
  schema: Schema;
  lane: Lane;
  /** The trigger's events that the node shows now, answered or not. */
  sight: (options: z.output<Schema>, scene: Scene, trigger: { name: string; profile?: string }) => Sighting[];
}
