import { resolve } from 'node:path';
import { loadEnvironment, variable } from '../activities/files/environment.js';
import type { Api } from '../activities/kubernetes/api.js';
import type { TemporalTarget } from '../activities/temporal/connection.js';
import type { Runs } from '../activities/temporal/runs.js';
import { shellWord } from '../core/text/escape.js';
import type { ClusterFlags } from './flags.js';

export interface Temporal {
  runs: Runs;
  target: TemporalTarget;
}

/** A command's connections. Each is opened, and its library loaded, only when it is first asked for. */
export class Connections {
  private api?: Api;
  private opened?: Promise<Temporal>;

  private constructor(private readonly flags: ClusterFlags) {}

  static async during<T>(flags: ClusterFlags, use: (connections: Connections) => Promise<T>): Promise<T> {
    await loadEnvironment();
    const connections = new Connections(flags);
    try {
      return await use(connections);
    } finally {
      await connections.opened?.then(({ runs }) => runs.client.connection.close()).catch(() => undefined);
    }
  }

  async kubernetes(): Promise<Api> {
    const { connectKubernetes } = await import('../activities/kubernetes/api.js');
    const { kubeconfig, context } = this.flags;
    return (this.api ??= connectKubernetes({ kubeconfig, context }));
  }

  temporal(): Promise<Temporal> {
    return (this.opened ??= (async () => {
      const { connectTemporal, temporalFromEnvironment } = await import('../activities/temporal/connection.js');
      const { Runs } = await import('../activities/temporal/runs.js');
      const target = temporalFromEnvironment();
      return { target, runs: new Runs(await connectTemporal(target)) };
    })());
  }

  /** A kubectl command that reaches the same cluster, whatever the reader's shell points at. */
  readonly kubectl = (...args: string[]): string => {
    const file = this.flags.kubeconfig ?? variable('KUBECONFIG');
    // The flag takes one file, but the variable a list.
    const list = file?.includes(process.platform === 'win32' ? ';' : ':');
    const words = [
      ...(file && !list ? ['--kubeconfig', resolve(file)] : []),
      ...(this.api ? ['--context', this.api.context] : []),
    ];
    return `${file && list ? `KUBECONFIG=${shellWord(file)} ` : ''}kubectl ${[...words, ...args].map(shellWord).join(' ')}`;
  };

  /** The flags that make another haulout command reach the same cluster. */
  get sameCluster(): string[] {
    const { kubeconfig, context } = this.flags;
    return [...(kubeconfig ? ['--kubeconfig', kubeconfig] : []), ...(context ? ['--context', context] : [])];
  }
}
