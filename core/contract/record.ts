import type { Blocker, Waiver } from '../base/blockers.js';
import type { IgnoredSignal } from '../base/signals.js';
import type { Baseline } from '../checks/baseline.js';
import type { CheckRecord } from '../checks/result.js';
import type { PodOutcome } from '../drain/state.js';
import type { HoldRecord } from '../gate/state.js';
import type { StepRecord } from '../steps/result.js';

export const OPEN_PHASES = [
  'holding',
  'checking',
  'queued',
  'preparing',
  'draining',
  'working',
  'uncordoning',
  'burning-in',
  'releasing',
  'settling',
] as const;

export const END_PHASES = ['held', 'released', 'drained', 'done', 'failed', 'cancelled'] as const;

export type EndPhase = (typeof END_PHASES)[number];

export type Phase = (typeof OPEN_PHASES)[number] | EndPhase;

export interface PhaseTime {
  phase: Phase;
  startedAt: string;
  endedAt?: string;
}

/** A run's result, and the details of its failure. */
export interface RunRecord {
  workflow: string;
  workflowId: string;
  runId: string;
  node: string;
  by: string;
  reason?: string;
  phase: Phase;
  /** How it ended, and what to do next. */
  message?: string;
  error?: { type: string; message: string };
  phases: PhaseTime[];
  hold?: HoldRecord;
  replaced?: HoldRecord;
  evicted: PodOutcome[];
  skipped: PodOutcome[];
  waivers: Waiver[];
  /** The decision that the machine is powered off. */
  poweredOff?: { by: string; at: string; note?: string };
  steps: StepRecord[];
  checks: CheckRecord[];
  /** The boot and the runtime configuration that the release vouches for. */
  baseline?: Baseline;
  notes: string[];
  taintRemoved?: boolean;
  cordoned?: boolean;
  verified?: string | null;
}

/** What a run waits for, and the message that would end the wait. */
export interface Wait {
  for: string;
  since: string;
  send?: { signal: string; payload: Record<string, unknown> };
}

/** The answer to the `status` query. */
export interface RunStatus extends RunRecord {
  /** When the phase began. */
  since: string;
  blockers: (Blocker & { since: string })[];
  /** How many blockers there are of each type, also past the cap of `blockers`. */
  blockerCounts: Record<string, number>;
  waiting: Wait[];
  ignored: IgnoredSignal[];
  /** Tells this attempt's verdict from an earlier one's. */
  token?: string;
}
