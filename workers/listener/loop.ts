// What every duty of the listener has, and how it is kept going.
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubernetesApi } from '../../activities/clients/kubernetes/api.js';
import type { Runs } from '../../activities/clients/temporal/runs.js';
import { messageOf } from '../../core/base/errors.js';
import type { Settings } from '../../core/contract/settings.js';

export interface ListenerContext {
  /** Its signal ends the listener. */
  api: KubernetesApi;
  runs: Runs;
  taskQueue: string;
  log: Record<'info' | 'warn', (message: string, meta?: { node?: string; error?: unknown }) => void>;
  /** The last good settings. They are the same object for as long as they say the same. */
  settings: () => Settings;
  /** Reads them again now. */
  refresh: () => Promise<void>;
}

/** One round of work. It is called again a moment after it ends, however it ends. */
export type ListenerTask = () => Promise<void>;

export const INTERVAL_MS = 1000;
const LONGEST_PAUSE_MS = 15_000;

export const backoffMs = (failures: number): number => Math.min(INTERVAL_MS * 2 ** failures, LONGEST_PAUSE_MS);

/** `failing` completes "The listener cannot". A cause is logged once, however long it lasts. */
export async function repeatForever(
  { api: { signal }, log }: ListenerContext,
  failing: string,
  duty: ListenerTask,
): Promise<void> {
  let said: string | undefined;
  for (let failures = 0; ;) {
    try {
      await duty();
      [said, failures] = [undefined, 0];
    } catch (error) {
      if (signal.aborted) return;
      if (messageOf(error) !== said) log.warn(`The listener cannot ${failing}, and keeps trying`, { error });
      [said, failures] = [messageOf(error), failures + 1];
    }
    if (!(await sleep(backoffMs(failures), true, { signal }).catch(() => false))) return;
  }
}
