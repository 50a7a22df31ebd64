// The rules that containerd's files must pass before Haulout changes anything.
import type { Failure } from '../base/errors.js';
import { touchesCri, versionOf } from './layout.js';
import { globsBesideFile, migratesEachFile, replacesTables } from './release.js';
import { type ConfigFile, mainVersion, type Snapshot } from './snapshot.js';
import { listAt, tableAt } from './toml.js';

function versionProblem(snapshot: Snapshot, { path, table }: ConfigFile): string | undefined {
  if (!table) return undefined;
  const version = versionOf(table);
  const main = mainVersion(snapshot);
  // containerd 2.x dumps its configuration in the newest version that it reads.
  const dumped = snapshot.base ? versionOf(snapshot.base) : version;
  const newest = replacesTables(snapshot.release) ? 2 : dumped;
  if (version > newest)
    return `is version ${version}, and containerd ${snapshot.release.join('.')} reads up to ${newest}`;
  if (path === snapshot.mainPath) {
    if (version >= 2) return undefined;
    const cause = version === 0 ? 'has no version line, which means version 1' : 'is version 1';
    return `${cause}: containerd then ignores settings under the full plugin names. It must be version 2 or later`;
  }
  if (version === 0 || version === main || main < 2) return undefined;
  const harmless = migratesEachFile(snapshot.release) || Object.keys(tableAt(table, ['plugins'])).length === 0;
  if (version > 1 && version < main && harmless) return undefined;
  return `is version ${version} while ${snapshot.mainPath} is version ${main}; mixed versions lose settings`;
}

/** Finds the files that containerd cannot load, or would load as something other than what they say. */
export function brokenFiles(snapshot: Snapshot, files: ConfigFile[]): Failure[] {
  return files.flatMap((file) => {
    const problem = file.problem ?? versionProblem(snapshot, file);
    return problem === undefined ? [] : [{ type: 'BrokenConfig', message: `${file.path} ${problem}.` }];
  });
}

/** Refuses where someone else's file is at the drop-in's path. */
export function foreignDropIn({ dropIn }: Snapshot): Failure[] {
  if (dropIn.state !== 'foreign') return [];
  const message = `${dropIn.path} was not written by Haulout: it lacks Haulout's marker on its first line.`;
  return [{ type: 'ForeignDropIn', message }];
}

/** Refuses where containerd would not load the drop-in. */
export function notImported({ dropIn, files: [main], mainPath, release }: Snapshot): Failure[] {
  if (dropIn.importedBy || main?.problem) return [];
  const relative = listAt(main?.table, ['imports']).some((entry) => !entry.startsWith('/') && entry.includes('*'));
  const why =
    relative && !globsBesideFile(release)
      ? ` containerd ${release.join('.')} resolves a relative glob against its working directory.`
      : '';
  const glob = JSON.stringify(dropIn.path.replace(/[^/]*$/, '*.toml'));
  const cause = main?.table ? 'does not import' : 'does not exist, so nothing imports';
  return [{ type: 'NotImported', message: `${mainPath} ${cause} ${dropIn.path}.${why} Its imports need ${glob}.` }];
}

/** Finds the files that containerd 1.x loads after the drop-in, and whose CRI settings would replace it. */
export function laterCriFiles({ release, files, dropIn }: Snapshot): Failure[] {
  if (!replacesTables(release) || !dropIn.importedBy) return [];
  return files
    .slice(files.findIndex(({ path }) => path === dropIn.path) + 1)
    .filter(({ table }) => touchesCri(table))
    .map(({ path }) => ({
      type: 'Overridden',
      message: `${path} is read after ${dropIn.path} and has CRI settings, which on containerd 1.x replace all earlier ones.`,
    }));
}
