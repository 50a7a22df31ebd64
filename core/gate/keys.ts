export const DEFAULT_PREFIX = 'stratum.ciq.com';

export interface GateKeys {
  taint: string;
  held: string;
  reason: string;
  verified: string;
}

export const gateKeys = (prefix: string): GateKeys => ({
  taint: `${prefix}/unverified`,
  held: `${prefix}/held`,
  reason: `${prefix}/held-reason`,
  verified: `${prefix}/verified`,
});

/** Haulout's own annotations on a Node. docs/gate.md gives their formats. */
export const ANNOTATIONS = {
  lock: 'haulout/run',
  lastRun: 'haulout/last-run',
  digest: 'haulout/digest',
  step: 'haulout/step',
  holds: 'haulout/holds',
  protected: 'haulout/protected',
  poweredOff: 'haulout/powered-off',
  runtimeDigest: 'haulout/runtime-digest',
  runtimeHandlers: 'haulout/runtime-handlers',
  token: 'haulout/burn-in-token',
  request: 'haulout/request',
  triggers: 'haulout/triggers',
} as const;
