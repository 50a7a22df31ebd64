// The cache of installed programs, which all of a user's processes share.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, readdir, readFile, realpath, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve, sep } from 'node:path';

function userCache(): string {
  const { LOCALAPPDATA, XDG_CACHE_HOME } = process.env;
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Caches');
  return (process.platform === 'win32' ? LOCALAPPDATA : XDG_CACHE_HOME) || join(homedir(), '.cache');
}

export function cachePath(...parts: string[]): string {
  return resolve(process.env.HAULOUT_CACHE || join(userCache(), 'haulout'), ...parts);
}

export function readCached(...parts: string[]): Promise<string | undefined> {
  return readFile(cachePath(...parts), 'utf8').catch(() => undefined);
}

/** Writes a small file in the cache atomically. */
export async function writeCached(text: string, ...parts: string[]): Promise<void> {
  const path = cachePath(...parts);
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, text);
  await rename(draft, path);
}

/** The folder with a bundle's programs, once an install of it has finished. */
export async function installedFolder(id: string): Promise<string | undefined> {
  const folder = await readCached(id, 'current');
  if (!folder || !existsSync(folder)) return undefined;
  // A cache that was copied still names the original.
  return (await realpath(folder)).startsWith((await realpath(cachePath(id))) + sep) ? folder : undefined;
}

/**
 * Installs a bundle into a new folder, which counts only once the file `current` names it. So nothing that an
 * interrupted attempt left, or that its orphans still write, is ever used. The folder can't be renamed into place
 * instead, because conda writes its path into the programs.
 */
export async function install(id: string, fill: (folder: string) => Promise<string>): Promise<string> {
  const discard = (path: string): Promise<void> => rm(path, { recursive: true, force: true }).catch(() => undefined);
  for (const left of await readdir(cachePath(id))) {
    if (left.startsWith('install-')) await discard(cachePath(id, left));
  }
  const folder = await mkdtemp(cachePath(id, 'install-'));
  try {
    await chmod(folder, 0o755);
    const bin = await fill(folder);
    await writeCached(bin, id, 'current');
    return bin;
  } catch (error) {
    await discard(folder);
    throw error;
  }
}
