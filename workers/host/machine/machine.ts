import { type ChildProcess, spawn, type StdioOptions } from 'node:child_process';
import { resolve } from 'node:path';
import { type Failure, HauloutError } from '../../../core/base/errors.js';
import type { MachineSettings } from '../../../core/host/settings.js';
import { HostFiles } from './files.js';
import { type Exit, waitForExit } from './process.js';

/**
 * How this process gets at the host. `direct`: it runs there. `pod`: it shares only the host's PID namespace, and
 * reaches files and programs through PID 1.
 */
export type HostAccess = 'direct' | 'pod';

const USUAL_PATH = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin', '/opt/bin'];
const ownPath = (): string[] => (process.env.PATH ?? '').split(':').filter((folder) => folder.startsWith('/'));

/** Finds a program as a shell would, in these folders, and gives its absolute path. */
function findExecutable(files: HostFiles, name: string, folders: string[]): string | undefined {
  return (name.includes('/') ? ['/'] : folders)
    .map((folder) => (name.startsWith('/') ? name : resolve(folder, name)))
    .find((path) => {
      try {
        const stats = files.stat(path);
        return stats?.isFile() === true && (stats.mode & 0o111) !== 0;
      } catch {
        return false;
      }
    });
}

const notFound = (name: string): Failure => ({
  type: 'MissingProgram',
  message: `The host has no program ${JSON.stringify(name)}.`,
});

/** The machine that a request is about: its files, its programs and its settings. */
export class Machine {
  readonly files: HostFiles;
  /** The folders in which the host's programs are looked for. */
  readonly searchPath: string[];

  constructor(
    readonly access: HostAccess,
    readonly settings: MachineSettings,
  ) {
    this.files = new HostFiles(access === 'pod' ? '/proc/1/root' : '');
    this.searchPath = [...settings.path, ...(access === 'pod' ? [] : ownPath()), ...USUAL_PATH];
  }

  findProgram(name: string, moreFolders: string[] = []): string | undefined {
    return findExecutable(this.files, name, [...this.searchPath, ...moreFolders]);
  }

  /** One finding for each of these programs that the host lacks. */
  missingPrograms(...names: (string | undefined)[]): Failure[] {
    return names.flatMap((name = '') => (this.findProgram(name) ? [] : [notFound(name)]));
  }

  /** Starts a host's program in a session of its own, in `/`, where a service manager starts containerd too. */
  start([name = '', ...args]: string[], stdio: StdioOptions, env: Record<string, string> = {}): ChildProcess {
    // By its full path, or busybox's nsenter would prefer its own `reboot` or `sh` to the host's.
    const program = this.findProgram(name);
    if (!program) throw new HauloutError('MissingProgram', notFound(name).message);
    const inherited = this.access === 'pod' ? { HOME: '/root' } : process.env;
    const options = { stdio, cwd: '/', detached: true, env: { ...inherited, PATH: this.searchPath.join(':'), ...env } };
    if (this.access === 'direct') return spawn(program, args, options);
    const nsenter = findExecutable(new HostFiles(''), 'nsenter', [...ownPath(), ...USUAL_PATH]);
    if (!nsenter) throw new HauloutError('MissingProgram', "The host program's image has no nsenter.");
    return spawn(nsenter, ['-t', '1', '-m', '-u', '-i', '-n', '--', program, ...args], options);
  }

  /** Runs a host's program to its end, and collects its output. */
  run(argv: string[], timeoutSeconds = 60): Promise<Exit> {
    return waitForExit(this.start(argv, ['ignore', 'pipe', 'pipe']), timeoutSeconds);
  }

  /** A path in Haulout's state folder on the host. */
  statePath(...parts: string[]): string {
    return resolve(this.settings.stateDir, ...parts);
  }

  bootId(): string {
    return this.files.read('/proc/sys/kernel/random/boot_id')?.trim() ?? '';
  }
}
