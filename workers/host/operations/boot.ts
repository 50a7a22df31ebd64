import { foreignDropIn } from '../../../core/containerd/file-rules.js';
import { matchesGlob } from '../../../core/containerd/glob.js';
import { isEmpty } from '../../../core/containerd/saved.js';
import type { Snapshot } from '../../../core/containerd/snapshot.js';
import type { RequestFor } from '../../../core/host/request.js';
import { type HostResult, refusal, resultOf } from '../../../core/host/result.js';
import { planDropIn } from '../containerd/drop-in.js';
import { missingBinaries } from '../containerd/problems.js';
import { readSnapshot } from '../containerd/snapshot.js';
import type { Machine } from '../machine/machine.js';
import { writeChanges } from '../transaction/transaction.js';

/** A free name to move someone else's drop-in to, which containerd does not import. */
function asidePath({ files }: Machine, { dropIn, imports, mainPath }: Snapshot): string {
  for (let count = 1; ; count++) {
    const beside = `${dropIn.path}.foreign-${count}`;
    const path = imports.some((pattern) => matchesGlob(pattern, beside)) ? `${mainPath}.foreign-${count}` : beside;
    if (!files.lstat(path)) return path;
  }
}

/**
 * Writes the drop-in again from the saved handlers, before containerd starts. There is nothing to restart or roll back.
 */
export async function boot(machine: Machine, { preflight }: RequestFor<'boot'>): Promise<HostResult> {
  const snapshot = await readSnapshot(machine);
  const { saved, dropIn } = snapshot;
  if (isEmpty(saved)) return resultOf({ warnings: foreignDropIn(snapshot).map(({ message }) => message) });
  const { refusals, changes, differences, warnings, after = {} } = await planDropIn(machine, snapshot, saved);
  if (refusals.length > 0) return refusal(refusals);

  warnings.push(...missingBinaries(machine, after, Object.keys(saved.handlers)).map(({ message }) => message));
  if (dropIn.state === 'foreign') {
    const aside = asidePath(machine, snapshot);
    if (!preflight) machine.files.rename(dropIn.path, aside);
    warnings.push(`${dropIn.path} was not written by Haulout, and is moved aside to ${aside}.`);
  }
  if (!preflight) writeChanges(machine, changes);
  return resultOf({ changed: changes.length > 0, files: changes.map(({ path }) => path), differences, warnings });
}
