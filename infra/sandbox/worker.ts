import { Connection } from '@temporalio/client';
import { packagePath } from '../../activities/clients/files/package.js';
import { waitFor } from '../temporal/wait.js';
import type { Sandbox } from './sandbox.js';
import type { Service } from './service.js';

export function worker({ env }: Sandbox): Service {
  const argv = [process.execPath, packagePath('dist', 'cli', 'main.js'), 'worker'] as const;
  return { name: 'worker', argv, env: { ...process.env, ...env } };
}

export async function workerPolling({ env }: Sandbox): Promise<void> {
  const connection = Connection.lazy({ address: env.TEMPORAL_ADDRESS });
  const queue = { namespace: 'default', taskQueue: { name: 'haulout' } };
  const polled = async (): Promise<boolean> =>
    (await connection.workflowService.describeTaskQueue(queue)).pollers.length > 0;
  await waitFor('the worker', polled).finally(() => connection.close());
}
