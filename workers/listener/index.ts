// The listener runs in every worker, and turns events into Temporal starts. It keeps no state that matters, so any
// number of listeners may run, or none for a while.
import { isDeepStrictEqual } from 'node:util';
import { loadSettings } from '../../activities/clients/files/settings.js';
import type { Settings } from '../../core/contract/settings.js';
import type { Log } from '../log.js';
import { type ListenerContext, repeatForever } from './loop.js';
import { watchNodes } from './nodes.js';
import { syncSchedules } from './schedules.js';
import { cleanUpTerminatedRuns } from './terminated-runs.js';
import { serveWebhook } from './webhook.js';

/** Runs the listener's tasks until the API's signal aborts. It never rejects. */
export async function listen(
  connections: Pick<ListenerContext, 'api' | 'runs' | 'taskQueue'>,
  log: Log,
  initialSettings: Settings,
): Promise<void> {
  let settings = initialSettings;
  const context: ListenerContext = {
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
    repeatForever(context, 'read the settings, so it goes by the last good ones', context.refresh),
    repeatForever(context, 'watch the nodes', () => watchNodes(context)),
    repeatForever(context, 'serve the webhook', serveWebhook(context)),
    repeatForever(context, 'keep the Schedules', syncSchedules(context)),
    repeatForever(context, 'clear what terminated runs left', cleanUpTerminatedRuns(context)),
  ]);
}
