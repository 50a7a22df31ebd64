import { createHash } from 'node:crypto';
import { dirname } from 'node:path';
import { shellWord } from '../../../core/base/escape.js';
import type { FileChange } from '../containerd/plan.js';
import { TEMPORARY_SUFFIX } from '../machine/files.js';
import type { Machine } from '../machine/machine.js';
import { howItEnded, lastLine } from '../machine/process.js';

/** What the undo script and the watchdog need of the host. */
export const UNDO_PROGRAMS = ['sh', 'flock', 'sha256sum', 'grep', 'cp', 'mv', 'rm', 'sync', 'sleep'];

export const undoPath = (machine: Machine, ...name: string[]): string => machine.statePath('undo', ...name);
export const shellCommand = (argv: string[]): string => argv.map(shellWord).join(' ');

// A file that holds anything but what was written is either untouched or someone else's by now.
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
    const written = text === undefined ? 'none' : createHash('sha256').update(text).digest('hex');
    return shellCommand(['restore', path, written, copy]);
  });
  const folders = [...new Set(changes.flatMap(({ path }) => absentFolders(machine, path)))].sort().reverse();
  const marker = shellWord(undoPath(machine, 'restarted'));
  const script = [
    'set -e',
    `export PATH=${shellWord(machine.path.join(':'))}`,
    RESTORE,
    ...restores.reverse(),
    ...folders.map((folder) => `rmdir ${shellWord(folder)} 2>/dev/null || true`),
    `[ "$1" = restart ] && [ -e ${marker} ] || exit 0`,
    shellCommand(machine.settings.restartCommand),
    `rm -f ${marker}`,
  ];
  files.write(undoPath(machine, 'undo.sh'), `${script.join('\n')}\n`);
}

/** From here on the daemon may have read the new files, so the undo restarts it too. */
export function recordRestart(machine: Machine): void {
  machine.files.write(undoPath(machine, 'restarted'), '');
}

export const undoOwesRestart = (machine: Machine): boolean =>
  machine.files.stat(undoPath(machine, 'restarted')) !== undefined;

/** Runs the undo script, which can run any number of times. Gives the failure, if any. */
export async function runUndo(machine: Machine, scope: 'files' | 'restart'): Promise<string | undefined> {
  const script = undoPath(machine, 'undo.sh');
  const exit = await machine.run(['sh', script, scope], machine.settings.restartTimeoutSeconds);
  return exit.code === 0 ? undefined : `${script} ${howItEnded(exit)} (${lastLine(exit.tail)})`;
}
