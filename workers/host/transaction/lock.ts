import { closeSync, openSync } from 'node:fs';
import { HauloutError } from '../../../core/base/errors.js';
import type { Machine } from '../machine/machine.js';
import { exitOf, lastLine } from '../machine/process.js';

export const lockPath = (machine: Machine): string => machine.statePath('lock');

/**
 * Runs `work` under the host's lock. Node has no flock(2), so flock(1) locks a descriptor that it shares with this
 * process. The lock stays with the descriptor, and the kernel frees it when this process ends in any way.
 */
export async function withLock<T>(machine: Machine, wait: boolean, work: () => Promise<T>): Promise<T> {
  const { stateDir, lockTimeoutSeconds } = machine.settings;
  machine.files.makeFolder(stateDir, 0o700);
  const descriptor = openSync(machine.files.local(lockPath(machine)), 'a', 0o600);
  try {
    const flock = machine.start(['flock', wait ? '-x' : '-n', '3'], ['ignore', 'ignore', 'pipe', descriptor]);
    const exit = await exitOf(flock, lockTimeoutSeconds);
    if (exit.code === 0) return await work();
    const cause = lastLine(exit.tail) || 'another change is under way';
    throw new HauloutError('HostBusy', `${lockPath(machine)} could not be locked: ${cause}.`);
  } finally {
    closeSync(descriptor);
  }
}
