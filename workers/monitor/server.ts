import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { Registry } from 'prom-client';
import { codeOf, HauloutError, messageOf } from '../../core/base/errors.js';
import type { Log } from '../log.js';
import { type Health, liveness, readiness, type WorkerState } from './health.js';
import { Metrics } from './metrics.js';
import type { Sources } from './sources.js';

interface Answer {
  status: number;
  text: string;
  type?: string;
}

const ADDRESS = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i;

const unusable = (why: string): Error => new HauloutError('InvalidSettings', `HAULOUT_METRICS_ADDRESS ${why}.`);

async function listen(server: Server, address: string): Promise<void> {
  const [, ipv6Host, host = ipv6Host, port = 0] = ADDRESS.exec(address) ?? [];
  if (Number(port) < 1 || Number(port) > 65_535) {
    throw unusable(`must be HOST:PORT, such as 127.0.0.1:9464 or [::]:9464, not ${address}`);
  }
  await once(server.listen(Number(port), host).unref(), 'listening').catch((error: unknown) => {
    throw unusable(`is ${address}, which cannot be listened on (${codeOf(error) ?? messageOf(error)})`);
  });
}

const healthAnswer = ({ ok, text }: Health): Answer => ({ status: ok ? 200 : 503, text: `${text}\n` });

/** Serves /healthz, /readyz and /metrics while the process lives. Pass each log entry to the returned function. */
export async function serveMonitor(address: string, sources: Sources, state: () => WorkerState): Promise<Log> {
  const metrics = new Metrics(sources);
  async function answer(method = '', url = ''): Promise<Answer> {
    if (!['GET', 'HEAD'].includes(method)) return { status: 405, text: 'Only GET and HEAD are served.\n' };
    switch (url.split('?')[0]) {
      case '/healthz':
        return healthAnswer(liveness(state()));
      case '/readyz':
        return healthAnswer(await readiness(state(), sources));
      case '/metrics':
        return { status: 200, text: await metrics.scrape(), type: Registry.PROMETHEUS_CONTENT_TYPE };
      default:
        return { status: 404, text: 'There are /healthz, /readyz and /metrics.\n' };
    }
  }
  const server = createServer(({ method, url }, response) => {
    void answer(method, url)
      .catch((error: unknown): Answer => ({ status: 500, text: `${messageOf(error)}\n` }))
      .then(({ status, text, type = 'text/plain; charset=utf-8' }) =>
        response.writeHead(status, { 'content-type': type }).end(text),
      );
  });
  await listen(server, address);
  return metrics.count;
}
