import { rmdir } from 'node:fs/promises';
import type { Source } from '../bundle.js';
import { cachePath } from '../cache.js';
import { run } from '../command.js';
import { withLock } from '../lock.js';
import { findOnPath } from '../search-path.js';

/** Installs from conda-forge, with whichever of micromamba, mamba and conda is on PATH. */
export const conda = (packages: string[], bin = 'bin'): Source => ({
  name: 'conda-forge',
  bin,
  async into(folder) {
    const tool = findOnPath('micromamba') ?? findOnPath('mamba') ?? findOnPath('conda');
    if (!tool) throw new Error('none of micromamba, mamba and conda is on PATH');
    const cache = cachePath('conda');
    const env = { ...process.env, CONDA_PKGS_DIRS: cache, CONDA_REGISTER_ENVS: 'false' };
    const flags = ['--yes', '--quiet', '--override-channels', '--channel', 'conda-forge', '--prefix', folder];
    // These tools want to make the folder themselves.
    await rmdir(folder);
    // Two installs that share a dependency would unpack it over each other.
    await withLock(
      cache,
      () => undefined,
      () => run([tool, 'create', ...flags, ...packages], { env }),
    );
  },
});
