// The listener runs in every worker. It decides nothing and keeps nothing, so any number may run, or none for a while.
import { isDeepStrictEqual } from 'node:util';
import { loadSettings } from '../../activities/files/settings.js';
import type { Settings } from '../../core/settings.js';
import type { Log } from '../log.js';
import { keepUp, type Post } from './duty.js';
import { watchNodes } from './nodes.js';
import { keepSchedules } from './schedules.js';
import { sweep } from './sweep.js';
import { serveWebhook } from './webhook.js';

/** Runs until the API's signal ends, and never rejects. */
export async function listen(
  connections: Pick<Post, 'api' | 'runs' | 'taskQueue'>,
  log: Log,
  first: Settings,
): Promise<void> {
  let settings = first;
  const post: Post = {
    ...connections,
    log: {
      info: (message, meta) => log({ level: 'INFO', message, meta }),
      warn: (message, meta) => log({ level: 'WARN', message, meta }),
    },
    settings: () => settings,
    async refresh() {
      const read = await loadSettings();
      if (!isDeepStrictEqual(read, settings)) settings = read;
    },
  };
  await Promise.all([
    keepUp(post, 'read the settings, so it goes by the last good ones', post.refresh),
    keepUp(post, 'watch the nodes', () => watchNodes(post)),
    keepUp(post, 'serve the webhook', serveWebhook(post)),
    keepUp(post, 'keep the Schedules', keepSchedules(post)),
    keepUp(post, 'clear what terminated runs left', sweep(post)),
  ]);
}
