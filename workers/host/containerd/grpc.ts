import { connect, type IncomingHttpHeaders } from 'node:http2';
import { createConnection } from 'node:net';
import { codeOf } from '../../../core/base/errors.js';
import { Message } from './protobuf.js';

export const UNIMPLEMENTED = 'UNIMPLEMENTED';
const PREFIX_BYTES = 5;

/** One unary gRPC call over a unix socket. */
export async function call(
  socket: string,
  method: string,
  request: Buffer = Buffer.alloc(0),
  timeoutMs = 15_000,
): Promise<Message> {
  const session = connect('http://localhost', { createConnection: () => createConnection(socket) });
  try {
    const reply = await new Promise<Buffer>((resolve, reject) => {
      const unreachable = (error: Error): void =>
        reject(new Error(`its socket does not answer (${codeOf(error.cause) ?? codeOf(error) ?? error.message})`));
      session.on('error', unreachable);
      const headers = { ':method': 'POST', ':path': `/${method}`, 'content-type': 'application/grpc', te: 'trailers' };
      const stream = session.request(headers, { signal: AbortSignal.timeout(timeoutMs) });
      const chunks: Buffer[] = [];
      const received: IncomingHttpHeaders = {};
      for (const event of ['response', 'trailers']) stream.on(event, (more: object) => Object.assign(received, more));
      stream.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', unreachable);
      stream.on('close', () => {
        const { 'grpc-status': status, 'grpc-message': message = 'the connection was closed' } = received;
        if (status === '0') resolve(Buffer.concat(chunks));
        else reject(Object.assign(new Error(String(message)), { code: status === '12' ? UNIMPLEMENTED : undefined }));
      });
      const prefix = Buffer.alloc(PREFIX_BYTES);
      prefix.writeUInt32BE(request.length, 1);
      stream.end(Buffer.concat([prefix, request]));
    });
    return new Message(reply.subarray(PREFIX_BYTES));
  } finally {
    session.destroy();
  }
}
