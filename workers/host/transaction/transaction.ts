// Changes containerd's files so that a failure at any point is rolled back: save the old files (undo.ts), start a
// watchdog (watchdog.ts), write, restart and verify. The journal's `unverified` field marks an open transaction.
import { randomUUID } from 'node:crypto';
import { messageOf } from '../../../core/base/errors.js';
import { hideSecrets } from '../../../core/base/secrets.js';
import { changedKeys, listKeys } from '../../../core/containerd/difference.js';
import { secretsOf, type Snapshot } from '../../../core/containerd/snapshot.js';
import { type HostResult, refusal, resultOf } from '../../../core/host/result.js';
import { criStatus } from '../containerd/cri.js';
import { daemonStartTime, expectLoaded, restartAndVerify, verifyCri } from '../containerd/daemon.js';
import { dumpConfig } from '../containerd/dump.js';
import type { FileChange, Plan } from '../containerd/plan.js';
import { readJournal, updateJournal } from '../machine/journal.js';
import type { Machine } from '../machine/machine.js';
import { recordRestart, recordUndo, runUndo, UNDO_PROGRAMS, undoNeedsRestart, undoPath } from './undo.js';
import { startWatchdog } from './watchdog.js';

/** Writes or removes each file, with no way back. */
export function writeChanges(machine: Machine, changes: FileChange[]): void {
  for (const { path, text, mode } of changes) {
    if (text === undefined) machine.files.remove(path);
    else machine.files.write(path, text, mode);
  }
}

/** Marks the transaction as over, which ends its watchdog, and deletes the saved files. */
function closeTransaction(machine: Machine): void {
  updateJournal(machine, { unverified: undefined });
  machine.files.remove(undoPath(machine));
}

/** Writes the files, checks that containerd reads them as planned, and restarts it. Gives the failure, if any. */
async function writeAndVerify(
  machine: Machine,
  snapshot: Snapshot,
  { changes, after }: Plan,
  restart: boolean,
): Promise<string | undefined> {
  writeChanges(machine, changes);
  if (!after) return undefined;
  const dump = await dumpConfig(machine, snapshot.mainPath, snapshot.files);
  if (!dump.table) return `${snapshot.mainPath} ${dump.problem}`;
  const unplanned = changedKeys(after, dump.table);
  if (unplanned.length > 0) return `containerd reads ${listKeys(unplanned)} otherwise than planned`;
  if (!restart) return undefined;
  recordRestart(machine);
  return restartAndVerify(machine, expectLoaded(after));
}

/**
 * Restarts containerd after its files were restored. Gives the failure, if any. Any CRI that answers will do, since a
 * broken restart command may never have stopped the old daemon.
 */
async function restartOnOldFiles(machine: Machine): Promise<string | undefined> {
  const earlier = daemonStartTime(machine);
  const failure =
    (await runUndo(machine, 'restart')) ??
    (await verifyCri(machine, () => undefined, machine.settings.restartTimeoutSeconds, earlier));
  return failure === undefined || (await criStatus(machine)).running ? undefined : failure;
}

/**
 * Restores the old files, and restarts containerd if it may have read the new ones. Gives the failure, if any. The
 * transaction stays open for as long as the old files are not back.
 */
async function rollBack(machine: Machine, restart: boolean): Promise<string | undefined> {
  const unrestored = await runUndo(machine, 'files');
  if (unrestored !== undefined) return unrestored;
  const failure = restart && undoNeedsRestart(machine) ? await restartOnOldFiles(machine) : undefined;
  closeTransaction(machine);
  return failure;
}

/** Writes, restarts and verifies, or else rolls back. Gives a result only if it failed. The caller holds the lock. */
async function runTransaction(
  machine: Machine,
  snapshot: Snapshot,
  plan: Plan,
  restart: boolean,
): Promise<HostResult | undefined> {
  const { changes } = plan;
  const id = randomUUID();
  recordUndo(machine, changes);
  updateJournal(machine, { unverified: id });
  await startWatchdog(machine, id).catch((error: unknown) => {
    closeTransaction(machine);
    throw error;
  });

  const failure = await writeAndVerify(machine, snapshot, plan, restart).catch(messageOf);
  if (failure === undefined) {
    closeTransaction(machine);
    return undefined;
  }
  const restarted = undoNeedsRestart(machine);
  const rollbackFailure = await rollBack(machine, true).catch(messageOf);
  const hide = (text: string): string => hideSecrets(text, secretsOf(snapshot.files));
  const fail = (type: string, message: string): HostResult => resultOf({ error: { type, message }, restarted });
  if (changes[0] === undefined) {
    const state = rollbackFailure === undefined ? 'CRI answers now.' : 'CRI is down, and the node needs a person.';
    return fail('RestartFailed', `The restart of containerd failed: ${hide(failure)}. No file was changed. ${state}`);
  }
  const cause = `The change to ${changes[0].path} failed: ${hide(failure)}.`;
  if (rollbackFailure !== undefined) {
    return fail('RollbackFailed', `${cause} So did the rollback: ${hide(rollbackFailure)}. The node needs a person.`);
  }
  return fail('RolledBack', `${cause} The old files are back${restarted ? ', and CRI answers again' : ''}.`);
}

/** Rolls back a transaction whose program died, as far as its watchdog has not. The caller holds the lock. */
export async function undoInterrupted(machine: Machine, restart: boolean): Promise<HostResult> {
  if (readJournal(machine).unverified === undefined) return resultOf();
  const failure = await rollBack(machine, restart);
  if (failure === undefined) return resultOf({ warnings: ['An earlier change was interrupted, and has been undone.'] });
  const message = `An earlier change was interrupted, and its rollback failed: ${failure}. The node needs a person.`;
  return resultOf({ error: { type: 'RollbackFailed', message } });
}

/**
 * Applies a plan in a transaction. A plan with refusals changes nothing, and a preflight only reports it.
 * `needsRestart` says that the plan takes effect only after containerd restarts, and `restart` allows that.
 */
export async function applyPlan(
  machine: Machine,
  snapshot: Snapshot,
  plan: Plan,
  { needsRestart, ...request }: Record<'needsRestart' | 'preflight' | 'restart', boolean>,
): Promise<HostResult> {
  const { changes, warnings, differences } = plan;
  const restart = needsRestart && request.restart;
  const hasWork = restart || changes.length > 0;
  const programs = [...UNDO_PROGRAMS, ...(restart ? machine.settings.restartCommand.slice(0, 1) : [])];
  const refusals = [...plan.refusals, ...(hasWork ? machine.missingPrograms(...programs) : [])];
  if (refusals.length > 0) return refusal(refusals);

  const failed = hasWork && !request.preflight && (await runTransaction(machine, snapshot, plan, restart));
  if (failed) return { ...failed, warnings };
  const files = changes.map(({ path }) => path);
  const restartOwed = needsRestart && !restart;
  return resultOf({ changed: files.length > 0, restarted: restart, restartOwed, files, differences, warnings });
}
