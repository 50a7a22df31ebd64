import { chmod, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Download, Source } from '../bundle.js';
import { programPath } from '../search-path.js';
import { downloadVerified } from './download.js';

/** Downloads a release from the program's own makers. */
export const release = (downloads: Download[], bin = '.'): Source => ({
  name: "its makers' release",
  bin,
  downloads,
  async into(folder, progress) {
    const file = join(folder, 'download');
    for (const download of downloads) {
      await downloadVerified(download, file, progress);
      if (download.saveAs) {
        await chmod(file, 0o755);
        await rename(file, programPath(folder, download.saveAs));
      } else {
        const { extract } = await import('tar');
        await extract({ file, cwd: folder, preserveOwner: false, strict: true });
        await rm(file);
      }
    }
  },
});
