// Reads all that is known about containerd's configuration on the host into one Snapshot.
import { dirname, resolve } from 'node:path';
import { HauloutError } from '../../../core/base/errors.js';
import { DROP_IN_NAME, hasMarker, savedIn } from '../../../core/containerd/drop-in.js';
import { atLeast, parseRelease, type Release } from '../../../core/containerd/release.js';
import { NOTHING_SAVED, parseSaved, type SavedRuntime } from '../../../core/containerd/saved.js';
import type { ConfigFile, DropIn, Snapshot } from '../../../core/containerd/snapshot.js';
import type { Table } from '../../../core/containerd/toml.js';
import type { HostFiles } from '../machine/files.js';
import type { Machine } from '../machine/machine.js';
import { lastLine } from '../machine/process.js';
import { dumpConfig, dumpFiles } from './dump.js';
import { followImports } from './imports.js';

/** The file in which the handlers are saved, from which `host boot` writes the drop-in again. */
export const savedPath = (machine: Machine): string => machine.statePath('runtime.json');

async function readRelease(machine: Machine): Promise<Release> {
  const { containerd } = machine.settings;
  const { stdout, tail } = await machine.run([containerd, '--version']);
  const release = parseRelease(stdout);
  if (release && atLeast(release, 1, 6, 0)) return release;
  const message = `${containerd} is not containerd 1.6 or later: it says "${lastLine(tail)}".`;
  throw new HauloutError('UnsupportedContainerd', message);
}

/** Reads a file, and says whether Haulout wrote it. A link or a folder is never Haulout's, whatever it leads to. */
export function readOwnership(files: HostFiles, path: string): Pick<DropIn, 'state' | 'text'> {
  const stats = files.lstat(path);
  if (!stats) return { state: 'absent' };
  const text = stats.isFile() ? files.read(path) : undefined;
  return { state: hasMarker(text) ? 'ours' : 'foreign', text };
}

function readSaved(machine: Machine, dropIn: DropIn): SavedRuntime {
  const text = machine.files.read(savedPath(machine));
  if (text === undefined) return (dropIn.state === 'ours' ? savedIn(dropIn.text) : undefined) ?? NOTHING_SAVED;
  const saved = parseSaved(text);
  if (saved) return saved;
  const message = `${savedPath(machine)} is damaged or from a newer Haulout. Without it, the drop-in's handlers count.`;
  throw new HauloutError('BrokenState', message);
}

/** Finds the file that containerd refuses, which its own error does not always name, and sets its `problem`. */
async function markRefusedFile(machine: Machine, files: ConfigFile[], problem: string): Promise<void> {
  for (const [index, file] of files.entries()) {
    const dump = await dumpFiles(machine, files.slice(0, index + 1));
    if (dump.table) continue;
    file.problem = dump.problem;
    return;
  }
  if (files[0]) files[0].problem = problem;
}

/**
 * The configuration that these files amount to, or undefined if one is broken. A file that does not parse is never
 * given to containerd, whose error could quote a password that Haulout cannot know to hide.
 */
async function effectiveConfig(machine: Machine, files: ConfigFile[], mainPath?: string): Promise<Table | undefined> {
  if (files.some(({ problem }) => problem !== undefined)) return undefined;
  const dump = await (mainPath === undefined ? dumpFiles(machine, files) : dumpConfig(machine, mainPath, files));
  if (!dump.table) await markRefusedFile(machine, files, dump.problem);
  return dump.table;
}

/** Reads containerd's configuration. It changes nothing and needs no running daemon. */
export async function readSnapshot(machine: Machine): Promise<Snapshot> {
  const mainPath = resolve(machine.settings.config);
  const path = resolve(dirname(mainPath), machine.settings.dropInDir ?? 'conf.d', DROP_IN_NAME);
  const release = await readRelease(machine);
  const { files, imports } = followImports(machine.files, release, mainPath, path);
  const others = files.filter((file) => file.path !== path);
  const importedBy = imports.includes(path) ? 'name' : others.length < files.length ? 'glob' : undefined;
  const dropIn: DropIn = { path, importedBy, ...readOwnership(machine.files, path) };

  const effective = await effectiveConfig(machine, files, mainPath);
  const base = effective && dropIn.state === 'absent' ? effective : await effectiveConfig(machine, others);
  return { release, mainPath, files, imports, dropIn, saved: readSaved(machine, dropIn), effective, base };
}
