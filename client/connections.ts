import { setMaxListeners } from 'node:events';
import type { KubernetesApi } from '../activities/clients/kubernetes/api.js';
import type { KubeconfigChoice } from '../activities/clients/kubernetes/kubeconfig.js';
import type { TemporalTarget } from '../activities/clients/temporal/connection.js';
import type { Runs } from '../activities/clients/temporal/runs.js';
import { HauloutError } from '../core/base/errors.js';

/** An open connection to Temporal. */
export interface Temporal {
  runs: Runs;
  target: TemporalTarget;
  /** Aborts, with a HauloutError, when the connection is closed. */
  closed: AbortSignal;
}

export interface ConnectOptions extends KubeconfigChoice {
  /** Default, for each part: what `TEMPORAL_*` and `HAULOUT_TASK_QUEUE` say. */
  temporal?: Partial<TemporalTarget>;
}

/** The connections to Kubernetes and Temporal. Each is opened, and its library loaded, on first use. */
export class LazyConnections {
  protected api?: KubernetesApi;
  private opened?: Promise<Temporal>;
  private readonly closing = new AbortController();

  constructor(protected readonly options: ConnectOptions) {
    setMaxListeners(0, this.closing.signal);
  }

  async kubernetes(): Promise<KubernetesApi> {
    const { connectKubernetes } = await import('../activities/clients/kubernetes/api.js');
    return (this.api ??= connectKubernetes(this.options));
  }

  temporal(): Promise<Temporal> {
    return (this.opened ??= (async () => {
      const { connectTemporal, temporalFromEnvironment } = await import('../activities/clients/temporal/connection.js');
      const { Runs } = await import('../activities/clients/temporal/runs.js');
      const defaults = temporalFromEnvironment();
      const given = this.options.temporal;
      const target = {
        namespace: given?.namespace ?? defaults.namespace,
        taskQueue: given?.taskQueue ?? defaults.taskQueue,
        connection: given?.connection ?? defaults.connection,
      };
      return { target, closed: this.closing.signal, runs: new Runs(await connectTemporal(target)) };
    })());
  }

  async close(): Promise<void> {
    this.closing.abort(new HauloutError('TemporalUnreachable', 'The client was closed. The run goes on.'));
    await this.opened?.then(({ runs }) => runs.client.connection.close()).catch(() => undefined);
  }
}
