import type { Finding } from '../../../core/base/errors.js';
import { configPathOf } from '../../../core/containerd/layout.js';
import { runningRuntimes, switchesCgroupDriver, unloadedHandlers } from '../../../core/containerd/running.js';
import type { SavedRuntime } from '../../../core/containerd/saved.js';
import type { Snapshot } from '../../../core/containerd/snapshot.js';
import { type Table, valueAt } from '../../../core/containerd/toml.js';
import type { Machine } from '../machine/machine.js';
import { daemonStart, type Expectation } from './daemon.js';
import { missingBinaries } from './needs.js';

const runningConfigPath = (running: Table): unknown => valueAt(running, ['registry', 'configPath']);

export function expectLoaded(config: Table): Expectation {
  return (running) => {
    const names = unloadedHandlers(config, running);
    const path = runningConfigPath(running) ?? configPathOf(config);
    if (path !== configPathOf(config)) names.push('config_path');
    return names.length > 0 ? `CRI answers, but has not loaded ${names.join(', ')} as written` : undefined;
  };
}

/** 2.x leaves config_path out of Status, so there the drop-in has to be older than the daemon. */
export function configPathLoaded(
  machine: Machine,
  { effective = {}, saved, dropIn }: Snapshot,
  running: Table,
): boolean {
  const path = runningConfigPath(running);
  if (path !== undefined) return path === configPathOf(effective);
  return (
    saved.configPath === undefined || (machine.files.stat(dropIn.path)?.mtimeMs ?? 0) <= (daemonStart(machine) ?? 0)
  );
}

/** Haulout's handlers that a pod could use now. */
export function usableHandlers(machine: Machine, saved: SavedRuntime, config: Table, running: Table): string[] {
  return Object.keys(saved.handlers).filter(
    (name) => Object.hasOwn(runningRuntimes(running), name) && missingBinaries(machine, config, [name]).length === 0,
  );
}

/** A restart also loads other people's pending edits, and this one would break every pod on the node. */
export function cgroupDriverSwitch(
  { mainPath }: Snapshot,
  after: Table | undefined,
  running: Table | undefined,
): Finding[] {
  if (!after || !running || !switchesCgroupDriver(after, running)) return [];
  const message =
    `A restart would also switch SystemdCgroup, which was edited in ${mainPath} or its imports since containerd ` +
    'started. Undo that edit, or apply without a restart and then restart on purpose.';
  return [{ type: 'UnaskedChange', message }];
}
