import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { codeOf } from '../../../core/base/errors.js';

export const TEMPORARY_SUFFIX = '.haulout-tmp';
const MAX_LINKS = 40;

function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

function fsyncPath(local: string): void {
  const descriptor = fs.openSync(local, 'r');
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** The host's files, by the paths that the host knows them by. `root` is where this process sees the host's `/`. */
export class HostFiles {
  constructor(private readonly root: string) {}

  /** Resolves the links in a path. The kernel would resolve an absolute link against this process's own root. */
  realPath(path: string): string {
    const parts = path.split('/');
    let resolved = '/';
    let links = 0;
    for (let part = parts.shift(); part !== undefined; part = parts.shift()) {
      const next = join(resolved, part);
      if (!unlessMissing(() => fs.lstatSync(this.root + next))?.isSymbolicLink()) {
        resolved = next;
        continue;
      }
      if (++links > MAX_LINKS) throw Object.assign(new Error(`${path} is a loop of links`), { code: 'ELOOP' });
      const target = fs.readlinkSync(this.root + next);
      if (target.startsWith('/')) resolved = '/';
      parts.unshift(...target.split('/'));
    }
    return resolved;
  }

  /** The path by which this process reaches a file. */
  localPath(path: string): string {
    return this.root + this.realPath(path);
  }

  /** Like localPath, but does not follow a link in the last part. */
  private localEntryPath(path: string): string {
    return join(this.localPath(dirname(path)), basename(path));
  }

  stat(path: string): fs.Stats | undefined {
    return unlessMissing(() => fs.statSync(this.localPath(path)));
  }

  lstat(path: string): fs.Stats | undefined {
    return unlessMissing(() => fs.lstatSync(this.localEntryPath(path)));
  }

  bytes(path: string): Buffer | undefined {
    return unlessMissing(() => fs.readFileSync(this.localPath(path)));
  }

  read(path: string): string | undefined {
    return this.bytes(path)?.toString();
  }

  list(folder: string): string[] {
    return (unlessMissing(() => fs.readdirSync(this.localPath(folder))) ?? []).sort();
  }

  makeFolder(folder: string, mode = 0o755): void {
    if (this.stat(folder)) return;
    this.makeFolder(dirname(folder));
    fs.mkdirSync(this.localPath(folder), { mode, recursive: true });
    fsyncPath(this.localPath(dirname(folder)));
  }

  /** Writes a file atomically. It is on the disk when this returns. */
  write(path: string, content: string | Buffer, mode = 0o600): void {
    this.makeFolder(dirname(path));
    const temporary = this.localEntryPath(path + TEMPORARY_SUFFIX);
    fs.rmSync(temporary, { force: true });
    fs.writeFileSync(temporary, content, { mode, flag: 'wx' });
    fs.chmodSync(temporary, mode);
    fsyncPath(temporary);
    this.rename(path + TEMPORARY_SUFFIX, path);
  }

  rename(from: string, to: string): void {
    fs.renameSync(this.localEntryPath(from), this.localEntryPath(to));
    fsyncPath(this.localPath(dirname(to)));
  }

  /** Removes a file, or a folder with all that is in it. */
  remove(path: string): void {
    if (!this.lstat(path)) return;
    fs.rmSync(this.localEntryPath(path), { recursive: true });
    fsyncPath(this.localPath(dirname(path)));
  }
}
