import { Client, Connection } from '@temporalio/client';
import { variable } from '../files/environment.js';
import { type Credentials, credentialsFromEnvironment } from './credentials.js';
import { isRefusal, unreachable } from './diagnosis.js';
import { retries } from './retries.js';

/** Which Temporal to use, and how to log in to it. */
export interface TemporalTarget {
  namespace: string;
  taskQueue: string;
  connection: Credentials & { address: string };
  /** Builds `connection` again from the credentials' files, which may have been rotated. */
  reread?: () => TemporalTarget['connection'];
}

const CONNECT_MS = 3000;
/** gRPC's own reconnect backoff grows to two minutes, and a worker would miss a restarted Temporal that long. */
const CHANNEL = { 'grpc.max_reconnect_backoff_ms': 2000 };

const connectionFromEnvironment = (): TemporalTarget['connection'] => ({
  address: variable('TEMPORAL_ADDRESS') ?? '127.0.0.1:7233',
  ...credentialsFromEnvironment(),
});

/** Reads the `TEMPORAL_*` variables and `HAULOUT_TASK_QUEUE`. */
export function temporalFromEnvironment(): TemporalTarget {
  return {
    namespace: variable('TEMPORAL_NAMESPACE') ?? 'default',
    taskQueue: variable('HAULOUT_TASK_QUEUE') ?? 'haulout',
    connection: connectionFromEnvironment(),
    reread: connectionFromEnvironment,
  };
}

/** Finds out why connecting failed. A timeout does not say, but one call without retries does. */
async function causeOfFailure(options: TemporalTarget['connection']): Promise<unknown> {
  let connection: Connection | undefined;
  try {
    const { workflowService } = (connection = Connection.lazy({ ...options, interceptors: [] }));
    await connection.withDeadline(Date.now() + CONNECT_MS, () => workflowService.getSystemInfo({}));
    return undefined;
  } catch (error) {
    return error;
  } finally {
    await connection?.close();
  }
}

/** Connects and checks the credentials. A failure is thrown with its likely cause. */
export async function connectTemporal({ connection: options, namespace }: TemporalTarget): Promise<Client> {
  let connection: Connection | undefined;
  try {
    connection = Connection.lazy({
      ...options,
      connectTimeout: CONNECT_MS,
      channelArgs: CHANNEL,
      interceptors: [retries],
    });
    await connection.ensureConnected();
    // Temporal lets anyone connect, and judges credentials only at a call that names a namespace.
    if (options.tls || options.apiKey) {
      await connection.workflowService.describeNamespace({ namespace }).catch((error: unknown) => {
        if (isRefusal(error)) throw error;
      });
    }
    return new Client({ namespace, connection });
  } catch (error) {
    await connection?.close();
    throw unreachable((await causeOfFailure(options)) ?? error, options, namespace);
  }
}
