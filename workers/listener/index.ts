// The listener runs in every worker. It decides nothing and keeps nothing, so any number may run, or none for a while.
import { isDeepStrictEqual } from 'node:util';
import { loadSettings } from '../../activities/clients/files/settings.js';
import type { Settings } from '../../core/contract/settings.js';
import type { Log } from '../log.js';
import { type ListenerContext, repeatForever } from './loop.js';
import { watchNodes } from './nodes.js';
import { syncSchedules } from './schedules.js';
import { cleanUpTerminatedRuns } from './terminated-runs.js';
import { serveWebhook } from './webhook.js';

/** Runs until the API's signal ends, and never rejects. */
export async function listen(
  connections: Pick<ListenerContext, 'api' | 'runs' | 'taskQueue'>,
  log: Log,
  first: Settings,
): Promise<void> {
  let settings = first;
  const post: ListenerContext = {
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
    repeatForever(post, 'read the settings, so it goes by the last good ones', post.refresh),
    repeatForever(post, 'watch the nodes', () => watchNodes(post)),
    repeatForever(post, 'serve the webhook', serveWebhook(post)),
    repeatForever(post, 'keep the Schedules', syncSchedules(post)),
    repeatForever(post, 'clear what terminated runs left', cleanUpTerminatedRuns(post)),
  ]);
}
