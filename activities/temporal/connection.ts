import { readFileSync } from 'node:fs';
import { Client, Connection, type TLSConfig } from '@temporalio/client';
import { HauloutError, messageOf } from '../../core/errors.js';
import { variable } from '../files/environment.js';

export interface TemporalTarget {
  namespace: string;
  taskQueue: string;
  connection: { address: string; apiKey?: string; tls: TLSConfig | false };
  /** Gives `connection` again, from its files as they are now. */
  reread?: () => TemporalTarget['connection'];
}

/** A certificate or key, under any of the names that Temporal's own tools give it. */
function pem(name: string, short: string): Buffer | undefined {
  const path = variable(`TEMPORAL_TLS_${name}_PATH`, `TEMPORAL_TLS_${short}`);
  const data = variable(`TEMPORAL_TLS_${name}_DATA`, `TEMPORAL_TLS_${short}_DATA`);
  try {
    return path ? readFileSync(path) : data ? Buffer.from(data) : undefined;
  } catch (error) {
    throw new HauloutError('InvalidSettings', `TEMPORAL_TLS_${name}_PATH cannot be read: ${messageOf(error)}`);
  }
}

function tlsFromEnvironment(implied: boolean): TLSConfig | false {
  const [crt, key] = [pem('CLIENT_CERT', 'CERT'), pem('CLIENT_KEY', 'KEY')];
  if (!crt !== !key)
    throw new HauloutError('InvalidSettings', 'Mutual TLS needs both a client certificate and its key.');
  const tls = {
    clientCertPair: crt && key && { crt, key },
    serverRootCACertificate: pem('SERVER_CA_CERT', 'CA'),
    serverNameOverride: variable('TEMPORAL_TLS_SERVER_NAME'),
  };
  const asked = variable('TEMPORAL_TLS')?.toLowerCase();
  if (asked === undefined) return (implied || Object.values(tls).some(Boolean)) && tls;
  if (!['true', '1', 'false', '0'].includes(asked)) {
    throw new HauloutError('InvalidSettings', `TEMPORAL_TLS must be true or false, not ${asked}.`);
  }
  return ['true', '1'].includes(asked) && tls;
}

function connectionFromEnvironment(): TemporalTarget['connection'] {
  const apiKey = variable('TEMPORAL_API_KEY');
  const address = variable('TEMPORAL_ADDRESS') ?? '127.0.0.1:7233';
  return { address, apiKey, tls: tlsFromEnvironment(apiKey !== undefined) };
}

export function temporalFromEnvironment(): TemporalTarget {
  return {
    namespace: variable('TEMPORAL_NAMESPACE') ?? 'default',
    taskQueue: variable('HAULOUT_TASK_QUEUE') ?? 'haulout',
    connection: connectionFromEnvironment(),
    reread: connectionFromEnvironment,
  };
}

export async function connectTemporal({ connection, namespace }: TemporalTarget): Promise<Client> {
  try {
    return new Client({ namespace, connection: await Connection.connect({ ...connection, connectTimeout: '3s' }) });
  } catch (error) {
    throw new HauloutError(
      'TemporalUnreachable',
      `Temporal at ${connection.address} does not answer (${messageOf(error)}). ` +
        'Check TEMPORAL_ADDRESS, or start one with "haulout up".',
      { cause: error },
    );
  }
}
