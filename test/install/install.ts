import { mkdirSync } from 'node:fs';
import { join } from 'node:path';

export const INSTALL_MS = 900_000;
export const INSTALL_FLAGS = ['--no-audit', '--no-fund', '--prefer-offline'];

export function newFolder(cluster, name) {
  mkdirSync(join(cluster.folder, name));
  return join(cluster.folder, name);
}
