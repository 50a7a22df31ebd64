/** A signal that a workflow received and did not act on. A signal has no reply, so the status shows why. */
export interface IgnoredSignal {
  signal: string;
  reason: string;
  at: string;
}
