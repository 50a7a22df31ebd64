export interface CheckResult {
  /** `not-exercised` means that the check could not try the node. Like `failed`, it keeps the node held. */
  outcome: 'passed' | 'failed' | 'not-exercised';
  message: string;
  evidence?: Record<string, unknown>;
}

/** A finished check, as a run's record lists it. */
export interface CheckRecord extends CheckResult {
  section: 'burnIn' | 'afterRelease';
  kind: string;
  startedAt: string;
  endedAt: string;
}
