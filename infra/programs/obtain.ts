import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { HauloutError, messageOf } from '../../core/base/errors.js';
import type { Bundle, Progress } from './bundle.js';
import { cachePath, install, installed } from './cache.js';
import { withLock } from './lock.js';
import { foldersOnPath, holds } from './search-path.js';
import { conda } from './sources/conda.js';
import { debian } from './sources/debian.js';
import { release } from './sources/release.js';

const SOURCES = [conda, debian, release];

async function works(bundle: Bundle, folder: string): Promise<boolean> {
  return holds(folder, bundle.programs) && ((await bundle.usable?.(folder).catch(() => false)) ?? true);
}

async function present(bundle: Bundle): Promise<string | undefined> {
  for (const folder of [...foldersOnPath(bundle.programs), await installed(bundle.id)]) {
    if (folder && (await works(bundle, folder))) return folder;
  }
  return undefined;
}

function missing(bundle: Bundle, attempts: string[]): HauloutError {
  const programs = bundle.programs.join(', ');
  const advice = `Install ${bundle.install}, so that one folder on PATH holds: ${programs}.`;
  const tried = ['PATH: no usable copy', ...attempts].map((attempt) => `  ${attempt}`);
  return new HauloutError('ProgramMissing', [`${bundle.id} could not be had.`, ...tried, advice].join('\n'));
}

async function fromFirstSource(bundle: Bundle, progress: Progress): Promise<string> {
  const attempts: string[] = [];
  for (const source of SOURCES) {
    const offer = source.offer(bundle);
    if (!offer) continue;
    try {
      return await install(bundle.id, async (folder) => {
        await offer.into(folder, progress);
        const bin = join(folder, offer.bin);
        if (!(await works(bundle, bin))) throw new Error('it has another version, or one that does not run here');
        progress.onProgress?.(`Got ${bundle.id} from ${source.name}.`);
        return bin;
      });
    } catch (error) {
      attempts.push(`${source.name}: ${messageOf(error)}`);
    }
  }
  throw missing(bundle, attempts);
}

/** The folder with a bundle's programs: on PATH, else in the cache, where it is put first if need be. */
export async function obtain(bundle: Bundle, progress: Progress): Promise<string> {
  const found = await present(bundle);
  if (found) return found;
  await mkdir(cachePath(bundle.id), { recursive: true }).catch((error: unknown) => {
    throw missing(bundle, [`the cache (HAULOUT_CACHE): ${messageOf(error)}`]);
  });
  const onWait = (): void => progress.onProgress?.(`Waiting for another process that is getting ${bundle.id}…`);
  return withLock(cachePath(bundle.id), onWait, async () => {
    const meanwhile = await present(bundle);
    if (meanwhile) return meanwhile;
    progress.onProgress?.(`Getting ${bundle.id}, once, into ${cachePath()}…`);
    return fromFirstSource(bundle, progress);
  });
}
