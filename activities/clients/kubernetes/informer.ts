import { setTimeout as sleep } from 'node:timers/promises';
import type { Stored } from '../../../core/base/kubernetes/objects.js';
import type { KubernetesApi, Selection, WatchEvent } from './api.js';
import { ApiError, hasStatus } from './errors.js';
import type { Resource } from './resources.js';

export interface InformerOptions<T> extends Selection {
  /** Runs on each object before it is kept. */
  trim?: (object: T) => T;
  /** Called for each watch event, and for each difference after a relist. Not called for the first list. */
  onChange?: (object: T, deleted: boolean) => void;
  /** Whether the process may exit while the watch is open. */
  background?: boolean;
}

/** A local copy of a list, which a watch keeps current. It resumes after a break and lists again after a 410. */
export class Informer<T extends Stored<object>> {
  private objects = new Map<string, T>();
  private resourceVersion = '';

  private constructor(
    private readonly api: KubernetesApi,
    private readonly resource: Resource<T>,
    private readonly options: InformerOptions<T>,
  ) {}

  /** Lists the objects once. The copy stays as it is until `follow` is called. */
  static async load<T extends Stored<object>>(
    api: KubernetesApi,
    resource: Resource<T>,
    options: InformerOptions<T> = {},
  ): Promise<Informer<T>> {
    const informer = new Informer(api, resource, options);
    await informer.list();
    return informer;
  }

  get items(): T[] {
    return [...this.objects.values()];
  }

  /**
   * Keeps the copy current until the API's signal ends, and then resolves. Rejects when Kubernetes refuses the
   * watch, or has been out of reach for `giveUpAfterMs`.
   */
  async follow(giveUpAfterMs = Infinity): Promise<void> {
    const { signal } = this.api;
    let expired = false;
    let waited = 0;
    for (let pause = 0; ;) {
      const began = Date.now();
      const from = this.resourceVersion;
      let failure: Error | undefined;
      try {
        if (pause > 0) await sleep(pause, undefined, { signal });
        if (expired) await this.relist();
        expired = false;
        await this.watch();
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof ApiError && error.final) throw error;
        if (hasStatus(error, 410)) expired = true;
        else failure = error as Error;
      }
      const worked = from !== this.resourceVersion || Date.now() - began - pause > 30_000;
      pause = worked ? 0 : Math.min(pause * 2 + 100, 2000);
      waited = worked || !failure ? 0 : waited + Date.now() - began;
      if (failure && waited > giveUpAfterMs) throw failure;
    }
  }

  private get selection(): Selection {
    const { namespace, labelSelector, fieldSelector } = this.options;
    return { namespace, labelSelector, fieldSelector };
  }

  private async list(): Promise<void> {
    const { items, resourceVersion } = await this.api.list(this.resource, this.selection, this.options.trim);
    this.objects = new Map(items.map((object) => [object.metadata.uid, object]));
    this.resourceVersion = resourceVersion;
  }

  private async relist(): Promise<void> {
    const before = this.objects;
    await this.list();
    for (const [uid, object] of before) if (!this.objects.has(uid)) this.options.onChange?.(object, true);
    for (const [uid, object] of this.objects) {
      const changed = before.get(uid)?.metadata.resourceVersion !== object.metadata.resourceVersion;
      if (changed) this.options.onChange?.(object, false);
    }
  }

  private watch(): Promise<void> {
    const onEvent = ({ type, object }: WatchEvent<T>): void => {
      this.resourceVersion = object.metadata.resourceVersion;
      if (type === 'BOOKMARK') return;
      const kept = this.options.trim?.(object) ?? object;
      if (type === 'DELETED') this.objects.delete(object.metadata.uid);
      else this.objects.set(object.metadata.uid, kept);
      this.options.onChange?.(kept, type === 'DELETED');
    };
    return this.api.watch(this.resource, this.selection, this.resourceVersion, onEvent, this.options.background);
  }
}
