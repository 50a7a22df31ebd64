import type { State } from '@temporalio/worker';
import { loadSettings } from '../../activities/clients/files/settings.js';
import { messageOf } from '../../core/base/errors.js';
import { oneLine } from '../../core/base/escape.js';
import type { Sources } from './sources.js';

export interface Health {
  ok: boolean;
  text: string;
}

/** A worker has no state until it has reached Temporal. */
export type WorkerState = State | 'STARTING';

const describe = (state: WorkerState): string => `worker: ${state.toLowerCase()}`;

/** Fails only where a restart would help, and so asks nothing of Temporal or Kubernetes. */
export const liveness = (state: WorkerState): Health => ({ ok: state !== 'FAILED', text: describe(state) });

/** Whether a run could make progress now: the worker runs, its settings load, and Temporal and Kubernetes answer. */
export async function readiness(state: WorkerState, { temporal, kubernetes }: Sources): Promise<Health> {
  const probes = Object.entries({ settings: () => loadSettings(), temporal, kubernetes });
  const findings = await Promise.all(
    probes.map(([name, probe]) =>
      probe().then(
        () => ({ ok: true, text: `${name}: ok` }),
        (error: unknown) => ({ ok: false, text: `${name}: ${oneLine(messageOf(error))}` }),
      ),
    ),
  );
  return {
    ok: state === 'RUNNING' && findings.every(({ ok }) => ok),
    text: [describe(state), ...findings.map(({ text }) => text)].join('\n'),
  };
}
