import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import * as z from 'zod';
import { answerSchema, type Observation, observe } from '../../core/checks/prometheus.js';
import type { PrometheusSettings } from '../../core/checks/settings.js';
import { codeOf, messageOf } from '../../core/errors.js';
import { readSecretFile } from '../host/machine/secret-file.js';

const TIMEOUT_MS = 30_000;
const MAX_CHARACTERS = 16 << 20;

const replySchema = z.object({ data: answerSchema.optional(), error: z.string().optional() });

function credentials({ tokenFile, username, passwordFile, caFile, tenant }: PrometheusSettings): RequestOptions {
  return {
    ca: caFile && readSecretFile(caFile),
    auth: passwordFile && `${username ?? ''}:${readSecretFile(passwordFile)}`,
    headers: {
      ...(tokenFile && { authorization: `Bearer ${readSecretFile(tokenFile)}` }),
      ...(tenant && { 'x-scope-orgid': tenant }),
    },
  };
}

/** Follows no redirect, so that the credentials go to one address only. */
async function post(server: PrometheusSettings, query: string, signal: AbortSignal): Promise<[number, string]> {
  const url = `${server.url.replace(/\/$/, '')}/api/v1/query`;
  const request = (url.startsWith('http:') ? http : https).request(url, {
    ...credentials(server),
    method: 'POST',
    signal,
  });
  request.setTimeout(TIMEOUT_MS, () => request.destroy(new Error('it timed out')));
  request.setHeader('content-type', 'application/x-www-form-urlencoded');
  // An error after the headers also ends the body, and is thrown there.
  request.on('error', () => undefined).end(new URLSearchParams({ query }).toString());
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  let body = '';
  for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
    body += chunk;
    if (body.length > MAX_CHARACTERS) throw new Error('its answer is too large');
  }
  return [response.statusCode ?? 0, body];
}

function parse(body: string): z.output<typeof replySchema> {
  try {
    return replySchema.parse(JSON.parse(body));
  } catch {
    return {};
  }
}

/** One instant query. */
export async function ask(server: PrometheusSettings, query: string, signal: AbortSignal): Promise<Observation> {
  try {
    const [code, body] = await post(server, query, signal);
    const { data, error } = parse(body);
    if (code === 200 && data) return observe(query, data);
    const why = `${server.url} answered ${code}: ${error?.slice(0, 500) ?? "not in the form of Prometheus's API"}`;
    return { state: code === 400 ? 'unusable' : 'unanswered', why };
  } catch (error) {
    signal.throwIfAborted();
    return { state: 'unanswered', why: `${server.url} cannot be asked: ${messageOf(error) || (codeOf(error) ?? '')}` };
  }
}
