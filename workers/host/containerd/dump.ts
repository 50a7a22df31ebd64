// Asks the containerd binary, through `config dump`, how it reads a set of files. It needs no running daemon.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { hideSecrets } from '../../../core/base/secrets.js';
import { type ConfigFile, mainVersion, secretsOf } from '../../../core/containerd/snapshot.js';
import { parseToml, type Table, writeToml } from '../../../core/containerd/toml.js';
import type { Machine } from '../machine/machine.js';
import { describeExit, lastLine } from '../machine/process.js';

const IMPORTS_KEY = /^([\uFEFF \t]*["']?)imports(?=["']?[ \t]*=)/m;

/** The effective configuration, or why containerd refuses it. */
export type Dump = { table: Table } | { table?: undefined; problem: string };

/** What containerd makes of a main file and its imports. `files` are only there to keep their secrets out of errors. */
export async function dumpConfig(machine: Machine, path: string, files: ConfigFile[]): Promise<Dump> {
  const exit = await machine.run([machine.settings.containerd, '--config', path, 'config', 'dump']);
  if (exit.code !== 0) {
    const complaint = lastLine(hideSecrets(exit.tail, secretsOf(files))).replace(/^containerd: /, '');
    return { problem: `is refused by containerd: ${complaint || `it ${describeExit(exit)}`}` };
  }
  const parsed = parseToml(exit.stdout);
  if ('problem' in parsed) return { problem: `gives a dump that ${parsed.problem}` };
  // The imports are dropped: they are in no fixed order, and 2.2 lists one that it does not apply.
  const { imports, ...table } = parsed.table;
  return { table };
}

/**
 * What containerd would make of these files in this order, whatever is on the disk.
 * It reads copies whose `imports` are renamed to a key that it ignores.
 */
export async function dumpFiles(machine: Machine, files: ConfigFile[]): Promise<Dump> {
  // /run is in memory, and the copies can hold passwords.
  const parent = process.getuid?.() === 0 && machine.files.stat('/run') ? '/run' : tmpdir();
  const local = mkdtempSync(join(machine.files.localPath(parent), 'haulout-'));
  const writeCopy = (name: string, text: string): string => {
    writeFileSync(join(local, name), text, { mode: 0o600 });
    return join(parent, basename(local), name);
  };
  try {
    const imports = files.map(({ text = '', table }, index) =>
      writeCopy(`${index}.toml`, table?.imports === undefined ? text : text.replace(IMPORTS_KEY, '$1ignored')),
    );
    const version = mainVersion({ files });
    const main = writeCopy('main.toml', writeToml({ ...(version > 0 && { version: BigInt(version) }), imports }));
    const dump = await dumpConfig(machine, main, files);
    if (dump.table) return dump;
    return { problem: dump.problem.replace(new RegExp(`:? (from )?\\S*${basename(local)}/\\w+\\.toml`, 'g'), '') };
  } finally {
    rmSync(local, { recursive: true, force: true });
  }
}
