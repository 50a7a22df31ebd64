import { hash } from 'node:crypto';
import { readFile, realpath, stat } from 'node:fs/promises';
import { devNull } from 'node:os';
import { readCached, writeCached } from './cache.js';
import { run } from './command.js';
import { programPath } from './search-path.js';

/** The major and minor version that a program reports, or undefined if it doesn't run. The answer is cached. */
export async function versionOf(
  folder: string,
  name: string,
  { args = ['--version'], pattern = /(\d+\.\d+)\.\d+/ } = {},
): Promise<string | undefined> {
  const path = programPath(folder, name);
  const { size, mtimeMs, ino } = await stat(path);
  const key = hash('sha256', [await realpath(path), size, mtimeMs, ino].join('\0'));
  const known = await readCached('versions', key);
  if (known) return known;
  // Some kubectl wrappers ask the current cluster which version to be.
  const env = { ...process.env, KUBECONFIG: devNull };
  const output = await run([path, ...args], { env, timeout: 30_000 }).catch(() => '');
  const version = pattern.exec(output)?.[1];
  // A cache that is read-only costs only time.
  if (version) await writeCached(version, 'versions', key).catch(() => undefined);
  return version;
}

export function atLeast(version: string | undefined, oldest: string): boolean {
  return version !== undefined && version.localeCompare(oldest, 'en', { numeric: true }) >= 0;
}

const ELF_64_LITTLE_ENDIAN = '7f454c460201';
const PT_INTERP = 3;

/** Whether a program needs no loader, and so runs alone in an image. */
export async function isStatic(path: string): Promise<boolean> {
  const elf = await readFile(path);
  if (elf.toString('hex', 0, 6) !== ELF_64_LITTLE_ENDIAN) return false;
  const start = Number(elf.readBigUInt64LE(32));
  const size = elf.readUInt16LE(54);
  const count = elf.readUInt16LE(56);
  return !Array.from({ length: count }, (_, index) => elf.readUInt32LE(start + index * size)).includes(PT_INTERP);
}
