// Builds of earlier releases, for the upgrade test.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../activities/clients/files/package.js';
import { cachePath } from '../../infra/programs/cache.js';
import { runOrThrow } from '../support/command.js';

/** The commit of each release whose runs this version must be able to finish. A new release is one more line. */
export const RELEASES = [
  'a1c3245e641092c36c2e28e1f8fedc0ba70e058a', // 0.1.0
];

/** False in a shallow clone, and in a copy of the files that is no git repository. */
export const hasCommit = (commit: string): boolean =>
  spawnSync('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: packagePath() }).status === 0;

/** Builds a commit with the dependencies of its own lock file, and gives its folder. The build is cached. */
export async function buildRelease(commit: string): Promise<string> {
  const folder = cachePath('releases', commit);
  if (existsSync(folder)) return folder;

  // The folder gets its name last, so that an interrupted build is never used.
  mkdirSync(cachePath('releases'), { recursive: true });
  const draft = mkdtempSync(`${folder}-`);
  try {
    const archive = join(draft, 'source.tar');
    await runOrThrow(packagePath(), 'git', ['archive', '--output', archive, commit]);
    await runOrThrow(draft, 'tar', ['-xf', archive]);
    rmSync(archive);
    await runOrThrow(draft, 'npm', ['run', 'build']);
    // Another test run may have built it meanwhile.
    if (!existsSync(folder)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}
