// What the simulated people did and saw, which the audit log does not show. Times are in epoch milliseconds.

export interface Run {
  workflow: string;
  runId: string;
  node: string;
  /** No two people share a name. */
  by: string;
  takeOver?: boolean;
  retryOf?: string;
  needsProbe?: boolean;
  needsVerdict?: boolean;
  startedAt: number;
  /** As Temporal has it. */
  closedAt: number;
  /** COMPLETED, CANCELLED, TERMINATED, STUCK, or the type of its failure. */
  outcome: string;
  message?: string;
  /** The outcomes, other than success, for which its script gave cause. */
  allowedOutcomes: string[];
}

/** A signal, update, cancellation or termination. It is recorded before it is sent. */
export interface Message {
  what: 'work' | 'pass' | 'fail' | 'waive' | 'cancel' | 'restore' | 'terminate';
  node: string;
  runId: string;
  at: number;
}

export class Journal {
  readonly runs: Run[] = [];
  readonly messages: Message[] = [];
  /** Each arrival of the work's HTTP call, which must not be repeated. */
  readonly calls: { node: string; at: number }[] = [];
  /** The end of the log of each worker that exited by itself. */
  readonly crashes: string[] = [];
}
