import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { launch } from '../support/command.js';

export const INSTALL_MS = 900_000;
export const QUIETLY = ['--no-audit', '--no-fund', '--prefer-offline'];

/** Runs a program in a folder, and throws unless it succeeds. */
export async function run(cwd, program, args, env = {}) {
  const result = await launch(program, args, { cwd, env }).ended;
  if (result.code !== 0) throw new Error(`${program} ${args.join(' ')}:\n${result.stdout}\n${result.stderr}`);
  return result;
}

export function newFolder(cluster, name) {
  mkdirSync(join(cluster.folder, name));
  return join(cluster.folder, name);
}
