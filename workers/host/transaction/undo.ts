// The undo of a transaction: copies of the old files, and a shell script on the host that puts them back.
import { hash } from 'node:crypto';
import { dirname } from 'node:path';
import { shellWord } from '../../../core/base/escape.js';
import type { FileChange } from '../containerd/plan.js';
import { TEMPORARY_SUFFIX } from '../machine/files.js';
import type { Machine } from '../machine/machine.js';
import { describeExit, lastLine } from '../machine/process.js';

/** What the undo script and the watchdog need of the host. */
export const UNDO_PROGRAMS = ['sh', 'flock', 'sha256sum', 'grep', 'cp', 'mv', 'rm', 'sync', 'sleep'];

/** A path in the folder that holds the undo of the open transaction. */
export const undoPath = (machine: Machine, ...name: string[]): string => machine.statePath('undo', ...name);
export const shellCommand = (argv: string[]): string => argv.map(shellWord).join(' ');

// Restores a file only if it still holds what was written. Otherwise it is untouched, or someone else's by now.
const RESTORE = `restore() { # FILE, the SHA-256 of what was written, the copy of what was there
  rm -f "$1${TEMPORARY_SUFFIX}"
  now=none
  if [ -e "$1" ]; then now=$(sha256sum <"$1"); fi
  [ "\${now%% *}" = "$2" ] || return 0
  if [ -e "$3" ]; then
    cp -p "$3" "$1${TEMPORARY_SUFFIX}"
    sync "$1${TEMPORARY_SUFFIX}" || sync
    mv -f "$1${TEMPORARY_SUFFIX}" "$1"
  else
    rm -f "$1"
  fi
  sync "\${1%/*}" || sync
}`;

/** The folders above a file that do not exist yet, which the undo removes again. */
function absentFolders(machine: Machine, path: string): string[] {
  const folder = dirname(path);
  return machine.files.stat(folder) ? [] : [folder, ...absentFolders(machine, folder)];
}

/** Saves the old files, with a shell script that puts them back and needs neither this program nor its pod. */
export function recordUndo(machine: Machine, changes: FileChange[]): void {
  const { files } = machine;
  files.remove(undoPath(machine));
  files.makeFolder(undoPath(machine), 0o700);
  const restores = changes.map(({ path, text }, index) => {
    const old = files.bytes(path);
    const copy = undoPath(machine, String(index));
    if (old) files.write(copy, old, (files.stat(path)?.mode ?? 0o600) & 0o777);
    const written = text === undefined ? 'none' : hash('sha256', text);
    return shellCommand(['restore', path, written, copy]);
  });
  const folders = [...new Set(changes.flatMap(({ path }) => absentFolders(machine, path)))].sort().reverse();
  const marker = shellWord(undoPath(machine, 'restarted'));
  const script = [
    'set -e',
    `export PATH=${shellWord(machine.searchPath.join(':'))}`,
    RESTORE,
    ...restores.reverse(),
    ...folders.map((folder) => `rmdir ${shellWord(folder)} 2>/dev/null || true`),
    `[ "$1" = restart ] && [ -e ${marker} ] || exit 0`,
    shellCommand(machine.settings.restartCommand),
    `rm -f ${marker}`,
  ];
  files.write(undoPath(machine, 'undo.sh'), `${script.join('\n')}\n`);
}

/** Records that the daemon may have read the new files, so that the undo restarts it too. */
export function recordRestart(machine: Machine): void {
  machine.files.write(undoPath(machine, 'restarted'), '');
}

export const undoNeedsRestart = (machine: Machine): boolean =>
  machine.files.stat(undoPath(machine, 'restarted')) !== undefined;

/**
 * Runs the undo script, which is safe to repeat: for the files alone, or with the restart. Gives the failure, if any.
 */
export async function runUndo(machine: Machine, scope: 'files' | 'restart'): Promise<string | undefined> {
  const script = undoPath(machine, 'undo.sh');
  const exit = await machine.run(['sh', script, scope], machine.settings.restartTimeoutSeconds);
  return exit.code === 0 ? undefined : `${script} ${describeExit(exit)} (${lastLine(exit.tail)})`;
}
