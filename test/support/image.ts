import { cpSync, mkdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../../activities/clients/files/package.js';
import { ensurePrograms } from '../../infra/programs/index.js';
import { loadImage } from '../../infra/sandbox/index.js';
import { launch } from './command.js';
import { copyBuild, OWN_BRIDGE } from './package.js';

/**
 * Lays out what infra/Dockerfile would, and loads it on the nodes. In place of Debian it has this machine's Node.js
 * and the libraries that it and Temporal need, and busybox.
 */
export async function loadHauloutImage(sandbox, ref, rootfs) {
  const copy = (from, to) => cpSync(from, join(rootfs, to), { recursive: true });
  const link = (target, path) => {
    mkdirSync(dirname(join(rootfs, path)), { recursive: true });
    symlinkSync(target, join(rootfs, path));
  };
  copyBuild(join(rootfs, 'opt/haulout'));
  link('/opt/haulout/dist/cli/main.js', 'usr/local/bin/haulout');

  copy(realpathSync(process.execPath), 'usr/local/bin/node');
  const { stdout } = await launch('ldd', [process.execPath, packagePath(OWN_BRIDGE, 'index.node')]).ended;
  for (const [, library] of stdout.matchAll(/(\/\S+) \(0x/g)) copy(realpathSync(library), library);
  copy(realpathSync((await ensurePrograms(['busybox'])).busybox), 'bin/busybox');
  for (const path of ['bin/sh', 'usr/bin/env', 'usr/bin/nsenter']) link('/bin/busybox', path);

  await loadImage(sandbox, ref, rootfs);
  rmSync(rootfs, { recursive: true });
}
