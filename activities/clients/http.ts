import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { codeOf } from '../../core/base/errors.js';

/** A response is cut off at about this length. */
const READ_CHARACTERS = 1 << 20;

export interface Request extends Pick<https.RequestOptions, 'method' | 'headers' | 'ca' | 'rejectUnauthorized'> {
  url: string;
  body?: string;
  signal: AbortSignal;
}

/** The response, or else the error's code and whether the server can have seen the request. */
type HttpOutcome = { status: number; text: string } | { code: string; connected: boolean };

async function readBody(response: IncomingMessage): Promise<string> {
  let text = '';
  try {
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      text += chunk;
      if (text.length > READ_CHARACTERS) break;
    }
  } catch {
    // A body that breaks off is no failure: the status decides the outcome.
  }
  return text;
}

/** Sends one request on a new connection. Of an error it keeps only the code: a message may quote a header. */
export async function sendRequest({ url, body, ...options }: Request): Promise<HttpOutcome> {
  const secure = url.startsWith('https:');
  let connected = false;
  try {
    const request = (secure ? https : http).request(url, { ...options, agent: false });
    request.on('socket', (socket) => socket.once(secure ? 'secureConnect' : 'connect', () => (connected = true)));
    const [response] = (await once(request.on('error', () => undefined).end(body), 'response')) as [IncomingMessage];
    return { status: response.statusCode ?? 0, text: await readBody(response) };
  } catch (error) {
    return { code: codeOf(error) ?? 'unknown error', connected };
  }
}
