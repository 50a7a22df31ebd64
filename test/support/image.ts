import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../../activities/clients/files/package.js';
import { ensurePrograms } from '../../infra/programs/index.js';
import { loadImage } from '../../infra/sandbox/index.js';
import { launch } from './command.js';

const BRIDGES = 'node_modules/@temporalio/core-bridge/releases';
const OWN_BRIDGE = `${BRIDGES}/${process.arch === 'x64' ? 'x86_64' : 'aarch64'}-unknown-linux-gnu`;

/** What `npm prune --omit=dev` leaves. */
function productionModules() {
  const { packages } = JSON.parse(readFileSync(packagePath('package-lock.json'), 'utf8'));
  return Object.keys(packages).filter((path) => path && !packages[path].dev && existsSync(packagePath(path)));
}

/**
 * Lays out what infra/Dockerfile would, and loads it on the nodes. In place of Debian it has this machine's Node.js
 * and the libraries that it and Temporal need, and busybox. Other systems' builds of Temporal's core are left out.
 */
export async function loadHauloutImage(sandbox, ref, rootfs) {
  const copy = (from, to, filter) => cpSync(from, join(rootfs, to), { recursive: true, filter });
  const link = (target, path) => {
    mkdirSync(dirname(join(rootfs, path)), { recursive: true });
    symlinkSync(target, join(rootfs, path));
  };
  for (const path of ['package.json', 'dist', ...productionModules(), OWN_BRIDGE]) {
    const wanted = (from) => from !== packagePath(BRIDGES) && from !== packagePath(path, 'node_modules');
    copy(packagePath(path), join('opt/haulout', path), wanted);
  }
  link('/opt/haulout/dist/cli/main.js', 'usr/local/bin/haulout');

  copy(realpathSync(process.execPath), 'usr/local/bin/node');
  const { stdout } = await launch('ldd', [process.execPath, packagePath(OWN_BRIDGE, 'index.node')]).ended;
  for (const [, library] of stdout.matchAll(/(\/\S+) \(0x/g)) copy(realpathSync(library), library);
  copy(realpathSync((await ensurePrograms(['busybox'])).busybox), 'bin/busybox');
  for (const path of ['bin/sh', 'usr/bin/env', 'usr/bin/nsenter']) link('/bin/busybox', path);

  await loadImage(sandbox, ref, rootfs);
  rmSync(rootfs, { recursive: true });
}
