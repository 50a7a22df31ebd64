import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { packagePath } from '../../activities/clients/files/package.js';
import type { Argv } from '../programs/command.js';

export function defaultHome(): string {
  return resolve(process.env.HAULOUT_HOME || join(homedir(), '.haulout'));
}

/** Resolves links in as much of the path as exists. */
export function canonical(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(canonical(dirname(resolve(path))), basename(resolve(path)));
}

/** Where the files of the sandbox in one home are. */
export class Layout {
  readonly home: string;
  readonly root: string;
  readonly tls: { certFile: string; keyFile: string };

  constructor(home: string) {
    this.home = canonical(home);
    this.root = join(this.home, 'sandbox');
    this.tls = { certFile: this.path('tls.crt'), keyFile: this.path('tls.key') };
  }

  path(...parts: string[]): string {
    return join(this.root, ...parts);
  }

  get kubeconfig(): string {
    return this.path('kubeconfig.json');
  }

  get tokens(): string {
    return this.path('tokens.csv');
  }

  get settings(): string {
    return this.path('haulout.yaml');
  }

  get auditPolicy(): string {
    return this.path('audit-policy.json');
  }

  get plan(): string {
    return this.path('plan.json');
  }

  /** The file that describes the running sandbox. It exists only while the sandbox is ready. */
  get description(): string {
    return this.path('sandbox.json');
  }

  get logs(): string {
    return this.path('logs');
  }

  log(name: string): string {
    return join(this.logs, `${name}.log`);
  }

  /** This process's PATH, with the sandbox's kubectl and temporal first. */
  get searchPath(): string {
    const folders = [this.path('bin'), ...(process.env.PATH?.split(delimiter) ?? [])];
    return [...new Set(folders)].join(delimiter);
  }
}

/** The command for one of the sandbox's own processes. They run from dist/, even under tests. */
export function sandboxProgram(name: string, ...args: string[]): Argv {
  return [process.execPath, packagePath(`dist/infra/sandbox/${name}.js`), ...args];
}
