import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { codeOf } from '../../core/base/errors.js';

const READ_CHARACTERS = 1 << 20;

export interface Request extends Pick<https.RequestOptions, 'method' | 'headers' | 'ca' | 'rejectUnauthorized'> {
  url: string;
  body?: string;
  signal: AbortSignal;
}

/** `connected` tells whether the server can have seen the request. */
export type HttpOutcome = { status: number; text: string } | { code: string; connected: boolean };

async function textOf(response: IncomingMessage): Promise<string> {
  let text = '';
  try {
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      text += chunk;
      if (text.length > READ_CHARACTERS) break;
    }
  } catch {
    // The status has already told the outcome.
  }
  return text;
}

/** One request on a connection of its own. Of an error it gives only the code, since a message may quote a header. */
export async function sendRequest({ url, body, ...options }: Request): Promise<HttpOutcome> {
  const secure = url.startsWith('https:');
  let connected = false;
  try {
    const request = (secure ? https : http).request(url, { ...options, agent: false });
    request.on('socket', (socket) => socket.once(secure ? 'secureConnect' : 'connect', () => (connected = true)));
    const [response] = (await once(request.on('error', () => undefined).end(body), 'response')) as [IncomingMessage];
    return { status: response.statusCode ?? 0, text: await textOf(response) };
  } catch (error) {
    return { code: codeOf(error) ?? 'unknown error', connected };
  }
}
