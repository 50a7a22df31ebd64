import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Stored } from '../../../core/base/kubernetes/objects.js';
import type { KubernetesApi } from './api.js';
import { Informer, type InformerOptions } from './informer.js';
import type { Resource } from './resources.js';
import { SharedInformer, type SharedList } from './shared-informers.js';

/** How long a watch may be broken before the wait fails, so that the run can say why it stands still. */
const PATIENCE_MS = 5000;

/** The mirrors of one wait. Their watches open only once it really waits, and all end with it. */
export class Watches {
  private readonly unstarted: Pick<Informer<never>, 'follow'>[] = [];
  private dirty = false;
  private failure?: Error;
  private resume?: () => void;

  private constructor(
    /** Its calls end with the wait. */
    readonly api: KubernetesApi,
  ) {}

  static async during<R>(api: KubernetesApi, wait: (watches: Watches) => Promise<R>): Promise<R> {
    api.signal.throwIfAborted();
    const ended = new AbortController();
    const watches = new Watches(api.withSignal(ended.signal));
    const abort = (): void => {
      ended.abort(api.signal.reason);
      watches.wake();
    };
    api.signal.addEventListener('abort', abort);
    try {
      return await wait(watches);
    } finally {
      api.signal.removeEventListener('abort', abort);
      ended.abort();
    }
  }

  async informer<T extends Stored<object>>(
    resource: Resource<T>,
    options: InformerOptions<T> = {},
  ): Promise<Informer<T>> {
    const mirror = await Informer.load(this.api, resource, {
      ...options,
      onChange: (object, deleted) => {
        options.onChange?.(object, deleted);
        this.wake();
      },
    });
    this.unstarted.push(mirror);
    return mirror;
  }

  /** The process's one copy of a list. `matters` hears of each change, and says whether it ends `changed`. */
  sharedInformer<T extends Stored<object>>(
    list: SharedList<T>,
    matters: (object: T, deleted: boolean) => boolean = () => true,
  ): Promise<Pick<Informer<T>, 'items'>> {
    const onChange = (object: T, deleted: boolean): void => {
      if (matters(object, deleted)) this.wake();
    };
    return SharedInformer.subscribe(this.api, list, PATIENCE_MS, { onChange, onFailure: this.fail });
  }

  /** Ends the present or the next `changed`. */
  readonly wake = (): void => {
    this.dirty = true;
    this.resume?.();
  };

  /** Makes the present or the next `changed` throw. */
  readonly fail = (error: unknown): void => {
    this.failure ??= error as Error;
    this.wake();
  };

  /** Resolves once anything has changed since it last resolved, or at the time given (epoch milliseconds). */
  async changed(latest = Infinity): Promise<void> {
    for (const mirror of this.unstarted.splice(0)) mirror.follow(PATIENCE_MS).catch(this.fail);
    if (!this.dirty) {
      const timer = setTimeout(this.wake, Math.min(Math.max(latest - Date.now(), 0), 3_600_000));
      await new Promise<void>((resolve) => (this.resume = resolve));
      clearTimeout(timer);
    }
    // Events that arrived together are judged together.
    await nextTurn();
    this.dirty = false;
    this.api.signal.throwIfAborted();
    if (this.failure) throw this.failure;
  }
}
