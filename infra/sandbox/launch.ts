import { homedir } from 'node:os';
import { HauloutError } from '../../core/base/errors.js';
import { cachePath } from '../programs/cache.js';
import type { Progress } from '../programs/index.js';
import { type Layout, sandboxProgram } from './layout.js';
import type { Plan } from './plan.js';
import { MARKER } from './processes.js';
import { SYSTEM_PATH } from './real/exec.js';
import type { Sandbox } from './sandbox.js';
import { endedEarly, spawnLogged } from './service.js';
import { tearDown, writeState } from './state.js';

/** A message from the supervisor to the process that launched it. */
export type Report =
  | { type: 'progress'; text: string }
  | { type: 'ready'; sandbox: Sandbox }
  | { type: 'failed'; part: 'cluster' | 'other'; message: string };

/** The control plane or the nodes failed, as opposed to Temporal or the worker. */
export class ClusterFailed extends HauloutError {}

/** The supervisor's environment. It inherits none of the user's connections, credentials or proxies. */
function environment(layout: Layout): NodeJS.ProcessEnv {
  return {
    [MARKER]: layout.home,
    PATH: `${layout.searchPath}:${SYSTEM_PATH}`,
    HOME: homedir(),
    HAULOUT_HOME: layout.home,
    HAULOUT_CACHE: cachePath(),
    // The Go programs have small heaps, and would collect them several times a second.
    GOGC: '300',
  };
}

/** Starts the supervisor as a detached process, and waits until it reports that the sandbox is ready. */
function spawnSupervisor(layout: Layout, { onProgress }: Progress): Promise<Sandbox> {
  const log = layout.log('supervisor');
  const options = { cwd: layout.root, env: environment(layout), detached: true, stdin: 'ipc' } as const;
  const child = spawnLogged(sandboxProgram('supervisor'), log, options);
  return new Promise<Sandbox>((resolve, reject) => {
    child.on('error', reject).on('close', () => reject(endedEarly('The supervisor', log)));
    child.on('message', (report: Report) => {
      if (report.type === 'progress') onProgress?.(report.text);
      else if (report.type === 'ready') resolve(report.sandbox);
      else reject(new (report.part === 'cluster' ? ClusterFailed : HauloutError)('SandboxFailed', report.message));
    });
  }).finally(() => {
    child.removeAllListeners('close').unref();
    if (child.connected) child.disconnect();
  });
}

/** Starts what the plan describes. A start that fails leaves nothing but its logs. */
export async function launch(layout: Layout, plan: Plan, progress: Progress): Promise<Sandbox> {
  try {
    await writeState(layout, plan);
    progress.onProgress?.('Starting Kubernetes and Temporal…');
    return await spawnSupervisor(layout, progress);
  } catch (error) {
    await tearDown(layout);
    throw error;
  }
}
