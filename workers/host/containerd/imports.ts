// Finds and reads the files of containerd's configuration.
import { dirname, join, resolve } from 'node:path';
import { codeOf, messageOf } from '../../../core/base/errors.js';
import { matchesGlob } from '../../../core/containerd/glob.js';
import { globsBesideFile, type Release } from '../../../core/containerd/release.js';
import type { ConfigFile, Snapshot } from '../../../core/containerd/snapshot.js';
import { listAt, parseToml } from '../../../core/containerd/toml.js';
import type { HostFiles } from '../machine/files.js';

/** Reads and parses one TOML file. What goes wrong is in the result's `problem`, and is not thrown. */
export function readConfigFile(files: HostFiles, path: string): ConfigFile {
  try {
    const stats = files.stat(path);
    if (!stats) return { path, problem: 'is imported but does not exist' };
    const text = stats.isFile() ? files.read(path) : undefined;
    return text === undefined ? { path, problem: 'is not a file' } : { path, text, ...parseToml(text) };
  } catch (error) {
    return { path, problem: `cannot be read (${codeOf(error) ?? messageOf(error)})` };
  }
}

/** Expands a pattern as Go's filepath.Glob does, as if the file `assumed` existed. */
function expandGlob(files: HostFiles, pattern: string, assumed: string): string[] {
  const entries = (folder: string): string[] => {
    const prefix = join(folder, '/');
    const toAssumed = assumed.startsWith(prefix) ? assumed.slice(prefix.length).split('/', 1) : [];
    return [...new Set([...files.list(folder), ...toAssumed])].sort((a, b) => Buffer.from(a).compare(Buffer.from(b)));
  };
  const descend = (folders: string[], part: string): string[] =>
    folders.flatMap((folder) =>
      entries(folder).flatMap((name) => (matchesGlob(part, name) ? [join(folder, name)] : [])),
    );
  return pattern.split('/').slice(1).reduce(descend, ['/']);
}

/** Follows imports as containerd does: breadth first, and each file once. */
export function followImports(
  files: HostFiles,
  release: Release,
  mainPath: string,
  dropInPath: string,
): Pick<Snapshot, 'files' | 'imports'> {
  const loaded: ConfigFile[] = [];
  const imports: string[] = [];
  const pending = new Set([mainPath]);
  for (const path of pending) {
    // Without a main file containerd runs on its defaults, and a glob does not miss the drop-in.
    const optional = path === mainPath || (path === dropInPath && !imports.includes(path));
    const file = optional && !files.lstat(path) ? { path } : readConfigFile(files, path);
    loaded.push(file);
    for (const entry of listAt(file.table, ['imports'])) {
      const isGlob = entry.includes('*');
      const absolute = resolve(isGlob && !globsBesideFile(release) ? '/' : dirname(path), entry);
      imports.push(absolute);
      for (const next of isGlob ? expandGlob(files, absolute, dropInPath) : [absolute]) pending.add(next);
    }
  }
  return { files: loaded, imports };
}
