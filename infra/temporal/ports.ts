import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { codeOf, HauloutError, messageOf } from '../../core/base/errors.js';

export const LOOPBACK = '127.0.0.1';

/** A range below the ephemeral ports, so that no outgoing connection takes a port before its program listens. */
const QUIET_PORTS = [15_000, 30_000] as const;
const TRIES = 50;

/** Listens on loopback, and gives the port. Default: any free one. */
export async function listen(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, LOOPBACK), 'listening');
  return (server.address() as AddressInfo).port;
}

/** Finds a free port for a program that can't pick its own. If one is wanted, it throws unless that one is free. */
export async function freePort(wanted?: number): Promise<number> {
  for (let tried = 1; ; tried++) {
    const port = wanted ?? randomInt(...QUIET_PORTS);
    const server = createServer((socket) => socket.destroy());
    try {
      const bound = await listen(server, port);
      await once(server.close(), 'close');
      return bound;
    } catch (error) {
      const taken = codeOf(error) === 'EADDRINUSE';
      if (taken && wanted === undefined && tried < TRIES) continue;
      const reason = taken ? 'another program listens there' : messageOf(error);
      throw new HauloutError('PortUnavailable', `Port ${port} on ${LOOPBACK} cannot be used: ${reason}.`);
    }
  }
}
