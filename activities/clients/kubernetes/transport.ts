import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { messageOf } from '../../../core/base/errors.js';
import type { KubeConfig } from './client-node.js';
import { Unreachable } from './errors.js';
import { type KubeconfigChoice, loadKubeconfig } from './kubeconfig.js';

interface HttpRequest {
  method: string;
  path: string;
  body?: unknown;
  contentType?: string;
  signal: AbortSignal;
}

/** How long credentials are cached. */
const CREDENTIALS_MS = 60_000;

/** Authenticated, kept-alive HTTP to one API server. */
export class Transport {
  readonly server: string;
  readonly context: string;
  private config: KubeConfig;
  private credentials?: { options: Promise<RequestOptions>; at: number };
  private pool?: { agent: http.Agent; identity: string };

  constructor(private readonly choice: KubeconfigChoice) {
    this.config = loadKubeconfig(choice);
    this.context = this.config.currentContext;
    this.server = (this.config.getCurrentCluster()?.server ?? '').replace(/\/$/, '');
  }

  /** Reads the kubeconfig again and forgets cached tokens. The context stays, whatever is current by now. */
  refresh(): void {
    const config = loadKubeconfig({ ...this.choice, context: this.context });
    if (config.getCurrentCluster()?.server.replace(/\/$/, '') === this.server) this.config = config;
    this.credentials = undefined;
  }

  async send({ method, path, body, contentType = 'application/json', signal }: HttpRequest): Promise<IncomingMessage> {
    const { agent, auth, headers } = await this.authenticate(signal);
    const payload = body === undefined ? '' : JSON.stringify(body);
    const options: RequestOptions = {
      method,
      agent,
      auth,
      signal,
      headers: {
        ...(headers as http.OutgoingHttpHeaders),
        accept: 'application/json, */*',
        'content-type': contentType,
        'user-agent': 'haulout',
        // Node frames no body of a DELETE by itself: the server would ignore it, and read it as the next request.
        'content-length': Buffer.byteLength(payload),
      },
    };
    return new Promise((resolve, reject) => {
      (this.server.startsWith('http:') ? http : https)
        .request(this.server + path, options, resolve)
        .on('error', reject)
        .end(payload);
    });
  }

  private authenticate(signal: AbortSignal): Promise<RequestOptions> {
    signal.throwIfAborted();
    if (!this.credentials || Date.now() - this.credentials.at > CREDENTIALS_MS) {
      this.credentials = { options: this.readCredentials(), at: Date.now() };
    }
    const { options } = this.credentials;
    // An exec plugin can hang, and takes no signal.
    return new Promise((resolve, reject) => {
      const abort = (): void => reject(signal.reason as Error);
      signal.addEventListener('abort', abort, { once: true });
      void options.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
    });
  }

  private async readCredentials(): Promise<RequestOptions> {
    const options: RequestOptions = {};
    try {
      await this.config.applyToHTTPSOptions(options);
    } catch (error) {
      this.credentials = undefined;
      throw new Unreachable(`The credentials for ${this.server} cannot be had: ${messageOf(error)}`);
    }
    // client-node makes a new agent each time. Ours changes only with the certificates.
    const identity = JSON.stringify([options.ca, options.cert, options.key]);
    if (this.pool?.identity !== identity) {
      this.pool = { identity, agent: Object.assign(options.agent as http.Agent, { keepAlive: true }) };
    }
    return { ...options, agent: this.pool.agent };
  }
}
