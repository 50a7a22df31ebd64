// What health and metrics ask of the outside. Each answer comes, or fails, within a probe's or a scrape's time.
import type { KubernetesApi } from '../../activities/clients/kubernetes/api.js';
import { clusterUid } from '../../activities/clients/kubernetes/cluster.js';
import { ALL_NODES } from '../../activities/clients/kubernetes/shared-informers.js';
import { Watches } from '../../activities/clients/kubernetes/watches.js';
import type { Runs } from '../../activities/clients/temporal/runs.js';
import type { KubeNode } from '../../core/base/kubernetes/objects.js';
import type { OpenRun } from '../../core/monitor/figures.js';
import type { TemporalConnection } from '../temporal-connection.js';
import { openRuns } from './open-runs.js';

const PROBE_MS = 2000;
/** Prometheus gives a scrape 10 s. */
const LIST_MS = 8000;

function withTimeout<T>(ms: number, ask: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const signal = AbortSignal.timeout(ms);
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', () => reject(new Error(`no answer within ${ms / 1000} s`)));
    ask(signal).then(resolve, reject);
  });
}

export class Sources {
  /** Unset until Temporal has first been reached. */
  connection?: Pick<TemporalConnection, 'runs' | 'target'>;
  private nodeInformer?: Promise<{ items: KubeNode[] }>;

  constructor(
    private readonly api: KubernetesApi,
    readonly taskQueue: string,
  ) {}

  readonly kubernetes = (): Promise<unknown> =>
    withTimeout(PROBE_MS, (signal) => clusterUid(this.api.withSignal(signal)));

  readonly temporal = (): Promise<unknown> =>
    this.callTemporal(PROBE_MS, ({ client }) =>
      client.workflowService.describeNamespace({ namespace: client.options.namespace }),
    );

  openRuns(): Promise<OpenRun[]> {
    return this.callTemporal(LIST_MS, ({ client }) => openRuns(client, this.taskQueue));
  }

  /** The API server is asked too, since a mirror takes a while to notice that it has gone. */
  async nodes(): Promise<KubeNode[]> {
    const [mirror] = await Promise.all([
      withTimeout(LIST_MS, () => (this.nodeInformer ??= this.startNodeInformer())),
      this.kubernetes(),
    ]);
    return mirror.items;
  }

  /** Keeps the process's mirror of the Nodes open from the first scrape on, so that no later one lists them. */
  private startNodeInformer(): Promise<{ items: KubeNode[] }> {
    return new Promise((resolve, reject) => {
      Watches.during(this.api, async (watches) => {
        resolve(await watches.sharedInformer(ALL_NODES, () => false));
        for (;;) await watches.changed();
      }).catch((error: unknown) => {
        this.nodeInformer = undefined;
        reject(new Error('The Nodes cannot be watched.', { cause: error }));
      });
    });
  }

  private callTemporal<T>(ms: number, ask: (runs: Runs) => Promise<T>): Promise<T> {
    return withTimeout(ms, async (signal) => {
      const runs = this.connection?.runs;
      if (!runs) throw new Error('not reached yet; the log says why');
      return runs.client.withAbortSignal(signal, () => ask(runs));
    });
  }
}
