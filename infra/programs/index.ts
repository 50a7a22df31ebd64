import type { Progress } from './bundle.js';
import { CATALOGUE, containerd, type ContainerdVersion, type ProgramName } from './catalogue.js';
import { obtain } from './obtain.js';
import { programPath } from './search-path.js';

export type { ContainerdVersion, ProgramName, Progress };

/** The absolute path of each program. Throws ProgramMissing, which says what to install. */
export async function ensurePrograms<Name extends ProgramName>(
  names: readonly Name[],
  progress: Progress = {},
): Promise<Record<Name, string>> {
  const paths = {} as Record<Name, string>;
  for (const name of names) paths[name] = programPath(await obtain(CATALOGUE[name](), progress), name);
  return paths;
}

/** A folder with containerd, ctr and containerd-shim-runc-v2. */
export function ensureContainerd(version: ContainerdVersion, progress: Progress = {}): Promise<string> {
  return obtain(containerd(version), progress);
}
