export interface CheckResult {
  /** Only `passed` counts. */
  outcome: 'passed' | 'failed' | 'not-exercised';
  message: string;
  evidence?: Record<string, unknown>;
}

export interface CheckRecord extends CheckResult {
  section: 'burnIn' | 'afterRelease';
  kind: string;
  startedAt: string;
  endedAt: string;
}
