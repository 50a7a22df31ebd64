import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { codeOf, HauloutError, messageOf } from '../../core/errors.js';

export const LOOPBACK = '127.0.0.1';

/** Listens on loopback, and gives the port. Default: any free one. */
export async function listen(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, LOOPBACK), 'listening');
  return (server.address() as AddressInfo).port;
}

/** A port for a program that can't pick its own: the wanted one if it is free, or else any where none is wanted. */
export async function freePort(wanted?: number): Promise<number> {
  const server = createServer((socket) => socket.destroy());
  const port = await listen(server, wanted).catch((error: unknown) => {
    const reason = codeOf(error) === 'EADDRINUSE' ? 'another program listens there' : messageOf(error);
    throw new HauloutError('PortUnavailable', `Port ${wanted ?? 0} on ${LOOPBACK} cannot be used: ${reason}.`);
  });
  await once(server.close(), 'close');
  return port;
}
