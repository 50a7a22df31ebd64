import { configPathOf, layoutFor, touchesCri } from './layout.js';
import { replacesTables, splitsConfigPath } from './release.js';
import { mainVersion, type Snapshot } from './snapshot.js';
import { textAt } from './toml.js';

/** Reads config_path from the files that parse, for when containerd cannot load them all. */
function writtenConfigPath(snapshot: Snapshot): string {
  const paths = snapshot.files
    .filter(({ table }) => touchesCri(table))
    .map(({ table }) => textAt(table, layoutFor(mainVersion(snapshot)).configPath));
  return (replacesTables(snapshot.release) ? paths.at(-1) : paths.findLast(Boolean)) ?? '';
}

export interface MirrorRoot {
  /** Where Haulout's mirrors go. */
  folder: string;
  /** Further folders of config_path, whose files the first would hide. */
  others: string[];
  /** Whether the files on disk already lead containerd there. */
  configured: boolean;
}

/** Chooses the folder for mirrors: the saved one, else the first of config_path, else certs.d beside the main file. */
export function mirrorRoot(snapshot: Snapshot): MirrorRoot {
  const onDisk = snapshot.effective ? configPathOf(snapshot.effective) : writtenConfigPath(snapshot);
  const [first, ...others] = onDisk.split(':').filter(Boolean);
  const folder = snapshot.saved.configPath ?? first ?? snapshot.mainPath.replace(/[^/]*$/, 'certs.d');
  return { folder, others, configured: onDisk === folder || (first === folder && splitsConfigPath(snapshot.release)) };
}
