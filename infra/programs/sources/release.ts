import { chmod, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Source } from '../bundle.js';
import { programPath } from '../search-path.js';
import { downloadVerified } from './download.js';

/** Downloads a release from the program's own makers. */
export const release: Source = {
  name: "its makers' release",
  offer: ({ release: wanted }) =>
    wanted && {
      bin: wanted.bin,
      async into(folder, progress) {
        const file = join(folder, 'download');
        for (const download of wanted.downloads) {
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
    },
};
