import { type ChildProcess, spawn, type StdioOptions } from 'node:child_process';
import { resolve } from 'node:path';
import { type Finding, HauloutError } from '../../../core/base/errors.js';
import type { MachineSettings } from '../../../core/host/settings.js';
import { HostFiles } from './files.js';
import { type Exit, exitOf } from './process.js';

/** `direct`: this process is on the host. `pod`: it shares only the host's process IDs, and goes through PID 1. */
export type Reach = 'direct' | 'pod';

const USUAL_PATH = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin', '/opt/bin'];
const ownPath = (): string[] => (process.env.PATH ?? '').split(':').filter((folder) => folder.startsWith('/'));

function findProgram(files: HostFiles, name: string, folders: string[]): string | undefined {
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

const notFound = (name: string): Finding => ({
  type: 'MissingProgram',
  message: `The host has no program ${JSON.stringify(name)}.`,
});

/** The machine that a request is about: its files, its programs and its settings. */
export class Machine {
  readonly files: HostFiles;
  readonly path: string[];

  constructor(
    readonly reach: Reach,
    readonly settings: MachineSettings,
  ) {
    this.files = new HostFiles(reach === 'pod' ? '/proc/1/root' : '');
    this.path = [...settings.path, ...(reach === 'pod' ? [] : ownPath()), ...USUAL_PATH];
  }

  find(name: string, moreFolders: string[] = []): string | undefined {
    return findProgram(this.files, name, [...this.path, ...moreFolders]);
  }

  missing(...names: (string | undefined)[]): Finding[] {
    return names.flatMap((name = '') => (this.find(name) ? [] : [notFound(name)]));
  }

  /** Starts a host's program in a session of its own, in `/`, where a service manager starts containerd too. */
  start([name = '', ...args]: string[], stdio: StdioOptions, env: Record<string, string> = {}): ChildProcess {
    // By its full path, or busybox's nsenter would prefer its own `reboot` or `sh` to the host's.
    const program = this.find(name);
    if (!program) throw new HauloutError('MissingProgram', notFound(name).message);
    const inherited = this.reach === 'pod' ? { HOME: '/root' } : process.env;
    const options = { stdio, cwd: '/', detached: true, env: { ...inherited, PATH: this.path.join(':'), ...env } };
    if (this.reach === 'direct') return spawn(program, args, options);
    const nsenter = findProgram(new HostFiles(''), 'nsenter', [...ownPath(), ...USUAL_PATH]);
    if (!nsenter) throw new HauloutError('MissingProgram', "The host program's image has no nsenter.");
    return spawn(nsenter, ['-t', '1', '-m', '-u', '-i', '-n', '--', program, ...args], options);
  }

  run(argv: string[], timeoutSeconds = 60): Promise<Exit> {
    return exitOf(this.start(argv, ['ignore', 'pipe', 'pipe']), timeoutSeconds);
  }

  statePath(...parts: string[]): string {
    return resolve(this.settings.stateDir, ...parts);
  }

  bootId(): string {
    return this.files.read('/proc/sys/kernel/random/boot_id')?.trim() ?? '';
  }
}
