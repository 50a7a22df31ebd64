import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { HauloutError, messageOf } from '../../core/base/errors.js';
import type { Bundle, Progress } from './bundle.js';
import { cachePath, install, installedFolder } from './cache.js';
import { withLock } from './lock.js';
import { foldersOnPath, hasPrograms } from './search-path.js';

async function isUsable(bundle: Bundle, folder: string): Promise<boolean> {
  return hasPrograms(folder, bundle.programs) && ((await bundle.usable?.(folder).catch(() => false)) ?? true);
}

async function findUsable(bundle: Bundle): Promise<string | undefined> {
  for (const folder of [...foldersOnPath(bundle.programs), await installedFolder(bundle.id)]) {
    if (folder && (await isUsable(bundle, folder))) return folder;
  }
  return undefined;
}

function missingError(bundle: Bundle, attempts: string[]): HauloutError {
  const programs = bundle.programs.join(', ');
  const advice = `Install ${bundle.install}, so that one folder on PATH holds: ${programs}.`;
  const tried = ['PATH: no usable copy', ...attempts].map((attempt) => `  ${attempt}`);
  return new HauloutError('ProgramMissing', [`${bundle.id} could not be had.`, ...tried, advice].join('\n'));
}

async function installFromFirstSource(bundle: Bundle, progress: Progress): Promise<string> {
  const attempts: string[] = [];
  for (const source of bundle.sources) {
    try {
      return await install(bundle.id, async (folder) => {
        await source.into(folder, progress);
        const bin = join(folder, source.bin);
        if (!(await isUsable(bundle, bin))) throw new Error('it has another version, or one that does not run here');
        progress.onProgress?.(`Got ${bundle.id} from ${source.name}.`);
        return bin;
      });
    } catch (error) {
      attempts.push(`${source.name}: ${messageOf(error)}`);
    }
  }
  throw missingError(bundle, attempts);
}

/** The folder with a bundle's programs: on PATH, else in the cache, where it is put first if need be. */
export async function obtain(bundle: Bundle, progress: Progress): Promise<string> {
  const found = await findUsable(bundle);
  if (found) return found;
  await mkdir(cachePath(bundle.id), { recursive: true }).catch((error: unknown) => {
    throw missingError(bundle, [`the cache (HAULOUT_CACHE): ${messageOf(error)}`]);
  });
  const onWait = (): void => progress.onProgress?.(`Waiting for another process that is getting ${bundle.id}…`);
  return withLock(cachePath(bundle.id), onWait, async () => {
    const meanwhile = await findUsable(bundle);
    if (meanwhile) return meanwhile;
    progress.onProgress?.(`Getting ${bundle.id}, once, into ${cachePath()}…`);
    return installFromFirstSource(bundle, progress);
  });
}
