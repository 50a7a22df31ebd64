import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { State } from '@temporalio/worker';
import { Registry } from 'prom-client';
import { loadSettings } from '../../activities/clients/files/settings.js';
import { codeOf, HauloutError, messageOf } from '../../core/base/errors.js';
import { oneLine } from '../../core/base/escape.js';
import type { Log } from '../log.js';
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

/** A worker has no state until it has reached Temporal. */
type WorkerState = State | 'STARTING';

const describe = (state: WorkerState): string => `worker: ${state.toLowerCase()}\n`;

/** Whether a run could make progress now: the worker runs, its settings load, and Temporal and Kubernetes answer. */
async function readiness(state: WorkerState, { temporal, kubernetes }: Sources): Promise<Answer> {
  let ready = state === 'RUNNING';
  const lines = await Promise.all(
    Object.entries({ settings: loadSettings, temporal, kubernetes }).map(async ([name, probe]) => {
      try {
        await probe();
        return `${name}: ok\n`;
      } catch (error) {
        ready = false;
        return `${name}: ${oneLine(messageOf(error))}\n`;
      }
    }),
  );
  return { status: ready ? 200 : 503, text: describe(state) + lines.join('') };
}

/** Serves /healthz, /readyz and /metrics while the process lives. Pass each log entry to the returned function. */
export async function serveMonitor(address: string, sources: Sources, state: () => WorkerState): Promise<Log> {
  const metrics = new Metrics(sources);
  async function answer(method = '', url = ''): Promise<Answer> {
    if (!['GET', 'HEAD'].includes(method)) return { status: 405, text: 'Only GET and HEAD are served.\n' };
    switch (url.split('?')[0]) {
      case '/healthz':
        // Fails only where a restart would help, and so asks nothing of Temporal or Kubernetes.
        return { status: state() === 'FAILED' ? 503 : 200, text: describe(state()) };
      case '/readyz':
        return readiness(state(), sources);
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
