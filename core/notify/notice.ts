import * as z from 'zod';

/**
 * The kinds of notice. `waiting` is for whatever only a person can move on, such as a paused rollout or an open circuit
 * breaker. `child-ended` is the routine end of one node of a rollout.
 */
export const EVENTS = ['blocked', 'waiting', 'warning', 'failed', 'ended', 'child-ended'] as const;

export type NoticeEvent = (typeof EVENTS)[number];

/** A message to people about a run. It holds only plain text, which each format escapes. */
export const noticeSchema = z.strictObject({
  event: z.enum(EVENTS),
  /** One line, which makes sense alone. */
  title: z.string().min(1),
  /** More lines: the causes, and what to do. */
  details: z.array(z.string()).optional(),
  node: z.string().optional(),
  phase: z.string().optional(),
  /** The type of a failure. */
  error: z.string().optional(),
  /** How many blockers there are of each type. */
  blockers: z.record(z.string(), z.int()).optional(),
  /** What the link opens. Without `runId`, that is the latest run of the workflow. */
  run: z
    .strictObject({ workflow: z.string().optional(), workflowId: z.string(), runId: z.string().optional() })
    .optional(),
});

export type Notice = z.output<typeof noticeSchema>;

/** How many blockers of each type a notice lists. */
export const SHOWN_OF_A_TYPE = 3;

/** A notice's last line: which workflow, who started it and why. */
export const byLine = ({ workflow, by, reason }: { workflow: string; by: string; reason?: string }): string =>
  `${workflow} by ${by}${reason ? `: ${reason}` : ''}`;
