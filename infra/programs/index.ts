// Finds the programs that the sandbox and the tests need, such as Temporal and Kubernetes. One that is not on PATH is
// installed into a cache, from conda-forge, Debian or its makers' release.
import type { Progress } from './bundle.js';
import { CATALOGUE, containerd, type ContainerdVersion, type ProgramName } from './catalogue.js';
import { obtain } from './obtain.js';
import { programPath } from './search-path.js';

export type { ContainerdVersion, ProgramName, Progress };

/**
 * Finds or installs programs, and gives the absolute path of each. Throws ProgramMissing, which says what to install.
 */
export async function ensurePrograms<Name extends ProgramName>(
  names: readonly Name[],
  progress: Progress = {},
): Promise<Record<Name, string>> {
  const paths = {} as Record<Name, string>;
  for (const name of names) paths[name] = programPath(await obtain(CATALOGUE[name](), progress), name);
  return paths;
}

/** Finds or installs a version of containerd, and gives the folder that holds it, its shim and ctr. */
export function ensureContainerd(version: ContainerdVersion, progress: Progress = {}): Promise<string> {
  return obtain(containerd(version), progress);
}
