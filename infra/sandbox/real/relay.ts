// A socket file can be reached from any network namespace, so it carries the API out of the sandbox's own.
import { connect, createServer, type NetConnectOpts, type Server } from 'node:net';
import { listen, LOOPBACK } from '../../temporal/ports.js';
import { API_SERVICE } from '../addresses.js';

/** Relative to the sandbox's folder, where both ends run, since a socket's path may have only 107 bytes. */
const SOCKET = { path: 'api.sock' };
const OPTIONS = { allowHalfOpen: true, noDelay: true };

export function relayTo(target: NetConnectOpts): Server {
  return createServer(OPTIONS, (near) => {
    const far = connect({ ...OPTIONS, ...target });
    near.on('error', () => far.destroy());
    far.on('error', () => near.destroy());
    near.pipe(far).pipe(near);
  });
}

export async function relayOutside(apiPort: number): Promise<void> {
  await listen(relayTo(SOCKET), apiPort);
}

export function relayInside(apiPort: number): void {
  const api = { host: LOOPBACK, port: apiPort };
  relayTo(api).listen(SOCKET);
  // With no kube-proxy, this is what lets a pod's in-cluster client work.
  relayTo(api).listen(443, API_SERVICE);
}
