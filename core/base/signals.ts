export interface IgnoredSignal {
  signal: string;
  reason: string;
  at: string;
}
