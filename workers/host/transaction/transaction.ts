import { randomUUID } from 'node:crypto';
import { type Finding, messageOf } from '../../../core/base/errors.js';
import { hideSecrets } from '../../../core/base/secrets.js';
import { changedKeys, listKeys } from '../../../core/containerd/difference.js';
import { secretsOf, type Snapshot } from '../../../core/containerd/snapshot.js';
import type { Table } from '../../../core/containerd/toml.js';
import { type HostResult, resultOf } from '../../../core/host/result.js';
import { criStatus } from '../containerd/cri.js';
import { daemonStart, restartAndVerify, verifyCri } from '../containerd/daemon.js';
import { dumpConfig } from '../containerd/dump.js';
import { expectLoaded } from '../containerd/loaded.js';
import type { FileChange } from '../containerd/plan.js';
import type { Machine } from '../machine/machine.js';
import { readJournal, updateJournal } from './journal.js';
import { recordRestart, recordUndo, runUndo, UNDO_PROGRAMS, undoOwesRestart, undoPath } from './undo.js';
import { armWatchdog } from './watchdog.js';

export interface Transaction {
  snapshot: Snapshot;
  changes: FileChange[];
  /** The effective configuration that the changes must lead to, where they bear on it. */
  after?: Table;
  restart: boolean;
}

export function missingPrograms(machine: Machine, restart: boolean): Finding[] {
  return machine.missing(...UNDO_PROGRAMS, ...(restart ? machine.settings.restartCommand.slice(0, 1) : []));
}

export function writeChanges(machine: Machine, changes: FileChange[]): void {
  for (const { path, text, mode } of changes) {
    if (text === undefined) machine.files.remove(path);
    else machine.files.write(path, text, mode);
  }
}

function disarm(machine: Machine): void {
  updateJournal(machine, { unverified: undefined });
  machine.files.remove(undoPath(machine));
}

async function change(
  machine: Machine,
  { snapshot, changes, after, restart }: Transaction,
): Promise<string | undefined> {
  writeChanges(machine, changes);
  if (!after) return undefined;
  const dump = await dumpConfig(machine, snapshot.mainPath, snapshot.files);
  if (!dump.table) return `${snapshot.mainPath} ${dump.problem}`;
  const surprises = changedKeys(after, dump.table);
  if (surprises.length > 0) return `containerd reads ${listKeys(surprises)} otherwise than planned`;
  if (!restart) return undefined;
  recordRestart(machine);
  return restartAndVerify(machine, expectLoaded(after));
}

/** Any CRI that answers will do: a restart command that does not work may never have stopped the old daemon. */
async function restartOnOldFiles(machine: Machine): Promise<string | undefined> {
  const anything = (): undefined => undefined;
  const earlier = daemonStart(machine);
  const failure =
    (await runUndo(machine, 'restart')) ??
    (await verifyCri(machine, anything, machine.settings.restartTimeoutSeconds, earlier));
  return failure === undefined || (await criStatus(machine)).running ? undefined : failure;
}

/** Gives the failure, if any. The undo stays on record for as long as the old files are not back. */
async function rollBack(machine: Machine, restart: boolean): Promise<string | undefined> {
  const unrestored = await runUndo(machine, 'files');
  if (unrestored !== undefined) return unrestored;
  const failure = restart && undoOwesRestart(machine) ? await restartOnOldFiles(machine) : undefined;
  disarm(machine);
  return failure;
}

/** Writes, restarts and verifies, or rolls back. Gives a result only where it failed. Only under the lock. */
export async function transact(machine: Machine, transaction: Transaction): Promise<HostResult | undefined> {
  const { snapshot, changes } = transaction;
  const id = randomUUID();
  recordUndo(machine, changes);
  updateJournal(machine, { unverified: id });
  await armWatchdog(machine, id).catch((error: unknown) => {
    disarm(machine);
    throw error;
  });

  const failure = await change(machine, transaction).catch(messageOf);
  if (failure === undefined) {
    disarm(machine);
    return undefined;
  }
  const restarted = undoOwesRestart(machine);
  const second = await rollBack(machine, true).catch(messageOf);
  const hide = (text: string): string => hideSecrets(text, secretsOf(snapshot.files));
  const fail = (type: string, message: string): HostResult => resultOf({ error: { type, message }, restarted });
  if (changes[0] === undefined) {
    const state = second === undefined ? 'CRI answers now.' : 'CRI is down, and the node needs a person.';
    return fail('RestartFailed', `The restart of containerd failed: ${hide(failure)}. No file was changed. ${state}`);
  }
  const cause = `The change to ${changes[0].path} failed: ${hide(failure)}.`;
  if (second !== undefined) {
    return fail('RollbackFailed', `${cause} So did the rollback: ${hide(second)}. The node needs a person.`);
  }
  return fail('RolledBack', `${cause} The old files are back${restarted ? ', and CRI answers again' : ''}.`);
}

/** Undoes a change whose program died, as far as its watchdog has not. Only under the lock. */
export async function undoInterrupted(machine: Machine, restart: boolean): Promise<HostResult> {
  if (readJournal(machine).unverified === undefined) return resultOf();
  const failure = await rollBack(machine, restart);
  if (failure === undefined) return resultOf({ warnings: ['An earlier change was interrupted, and has been undone.'] });
  const message = `An earlier change was interrupted, and its rollback failed: ${failure}. The node needs a person.`;
  return resultOf({ error: { type: 'RollbackFailed', message } });
}
