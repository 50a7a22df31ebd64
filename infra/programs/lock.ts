import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../core/base/errors.js';

const STALE_MS = 8000;

/** Runs `work` in one process at a time. The lock of a process that was killed lapses within seconds. */
export async function withLock<T>(path: string, onWait: () => void, work: () => Promise<T>): Promise<T> {
  const { lock } = await import('proper-lockfile');
  for (let waited = false; ; waited = true) {
    let release: () => Promise<void>;
    try {
      // A holder that was only suspended for too long carries on; the default is to crash it.
      release = await lock(path, { realpath: false, stale: STALE_MS, update: 1000, onCompromised: () => undefined });
    } catch (error) {
      if (codeOf(error) !== 'ELOCKED') throw error;
      if (!waited) onWait();
      await sleep(100);
      continue;
    }
    try {
      return await work();
    } finally {
      await release().catch(() => undefined);
    }
  }
}
