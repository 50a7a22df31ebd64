import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Stored } from '../../../core/base/kubernetes/objects.js';
import type { KubernetesApi } from './api.js';
import { Informer, type InformerOptions } from './informer.js';
import type { Resource } from './resources.js';
import { SharedInformer, type SharedList } from './shared-informers.js';

/** How long a watch may stay broken before the activity fails, so that the run can show why it is stuck. */
const GIVE_UP_AFTER_MS = 5000;

/**
 * A group of informers that one activity waits on. Each lists at once, but opens its watch only at the first `changed`,
 * so an activity that need not wait opens none.
 */
export class Watches {
  private readonly unstarted: Pick<Informer<never>, 'follow'>[] = [];
  private dirty = false;
  private failure?: Error;
  private resume?: () => void;

  private constructor(
    /** Its requests are aborted when `during` returns. */
    readonly api: KubernetesApi,
  ) {}

  /** Calls `use` with a new group, and closes all the group's watches afterwards. */
  static async during<R>(api: KubernetesApi, use: (watches: Watches) => Promise<R>): Promise<R> {
    api.signal.throwIfAborted();
    const ended = new AbortController();
    const watches = new Watches(api.withSignal(ended.signal));
    const abort = (): void => {
      ended.abort(api.signal.reason);
      watches.wake();
    };
    api.signal.addEventListener('abort', abort);
    try {
      return await use(watches);
    } finally {
      api.signal.removeEventListener('abort', abort);
      ended.abort();
    }
  }

  /** Adds an informer of the group's own. */
  async informer<T extends Stored<object>>(
    resource: Resource<T>,
    options: InformerOptions<T> = {},
  ): Promise<Informer<T>> {
    const informer = await Informer.load(this.api, resource, {
      ...options,
      onChange: (object, deleted) => {
        options.onChange?.(object, deleted);
        this.wake();
      },
    });
    this.unstarted.push(informer);
    return informer;
  }

  /** Subscribes to the process's informer for a list. `shouldWake` says which changes end `changed`. */
  sharedInformer<T extends Stored<object>>(
    list: SharedList<T>,
    shouldWake: (object: T, deleted: boolean) => boolean = () => true,
  ): Promise<Pick<Informer<T>, 'items'>> {
    const onChange = (object: T, deleted: boolean): void => {
      if (shouldWake(object, deleted)) this.wake();
    };
    return SharedInformer.subscribe(this.api, list, GIVE_UP_AFTER_MS, { onChange, onFailure: this.fail });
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
    for (const informer of this.unstarted.splice(0)) informer.follow(GIVE_UP_AFTER_MS).catch(this.fail);
    if (!this.dirty) {
      const timer = setTimeout(this.wake, Math.min(Math.max(latest - Date.now(), 0), 3_600_000));
      await new Promise<void>((resolve) => (this.resume = resolve));
      clearTimeout(timer);
    }
    // Lets a burst of events arrive, so that the caller evaluates them together.
    await nextTurn();
    this.dirty = false;
    this.api.signal.throwIfAborted();
    if (this.failure) throw this.failure;
  }
}
