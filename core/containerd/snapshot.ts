import { versionOf } from './layout.js';
import { secretsIn } from './redact.js';
import type { Release } from './release.js';
import type { SavedRuntime } from './saved.js';
import { settingsOf, type Table } from './toml.js';

export interface ConfigFile {
  path: string;
  /** Absent where the file is missing or cannot be read. */
  text?: string;
  table?: Table;
  /** Why it cannot be loaded. It follows the path in a sentence. */
  problem?: string;
}

export interface DropIn {
  path: string;
  state: 'absent' | 'ours' | 'foreign';
  text?: string;
  /** How the configuration imports it, if at all. An import by name fails when the file is missing. */
  importedBy: 'glob' | 'name' | undefined;
}

/** containerd's configuration as it is on a machine's disk. */
export interface Snapshot {
  release: Release;
  mainPath: string;
  /** In the order of loading. The drop-in has its place here if it is imported, even while it is absent. */
  files: ConfigFile[];
  /** Every import, as an absolute path or glob. */
  imports: string[];
  dropIn: DropIn;
  saved: SavedRuntime;
  /** What containerd makes of the files. Absent where it cannot load them. */
  effective?: Table;
  /** What containerd makes of the files without the drop-in: the host's own settings. */
  base?: Table;
}

export const mainVersion = ({ files }: Pick<Snapshot, 'files'>): number => versionOf(files[0]?.table);

/** Every file but Haulout's drop-in. */
export const othersFiles = ({ files, dropIn }: Snapshot): ConfigFile[] =>
  files.filter(({ path }) => path !== dropIn.path);

export const secretsOf = (files: ConfigFile[]): string[] => files.flatMap(({ table = {} }) => secretsIn(table));

/** Names the other files that mention any of these keys, for a message. With none, it names the main file. */
export function filesSetting(snapshot: Snapshot, ...names: string[]): string {
  const paths = othersFiles(snapshot)
    .filter(({ table = {} }) => settingsOf(table).some(({ key }) => key.some((part) => names.includes(part))))
    .map(({ path }) => path);
  return paths.join(' and ') || snapshot.mainPath;
}
