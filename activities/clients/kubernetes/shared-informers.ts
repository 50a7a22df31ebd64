// Informers for the lists that grow with the cluster. A process keeps one of each, however many activities use it.
import type { KubeNode, Stored } from '../../../core/base/kubernetes/objects.js';
import { trimForRoom } from '../../../core/drain/room.js';
import type { KubernetesApi } from './api.js';
import { Informer, type InformerOptions } from './informer.js';
import { BUDGETS, NODES, PODS, type Resource } from './resources.js';

export interface SharedList<T> extends Omit<InformerOptions<T>, 'onChange'> {
  resource: Resource<T>;
}

/** Drops what no rule reads. Of `managedFields` it keeps the part about `spec`, which says who cordoned. */
function trimNode({ metadata, spec, status }: KubeNode): KubeNode {
  const managedFields = metadata.managedFields?.flatMap(({ manager, fieldsV1 }) => {
    const fields = (fieldsV1 as Record<string, unknown> | undefined)?.['f:spec'];
    return fields ? [{ manager, fieldsV1: { 'f:spec': fields } }] : [];
  });
  const { allocatable, conditions, nodeInfo } = status ?? {};
  return { metadata: { ...metadata, managedFields }, spec, status: { allocatable, conditions, nodeInfo } };
}

export const ALL_NODES = { resource: NODES, trim: trimNode };
export const ALL_BUDGETS = { resource: BUDGETS };
export const RUNNING_PODS = {
  resource: PODS,
  fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed',
  trim: trimForRoom,
};

interface Subscriber<T> {
  onChange: (object: T, deleted: boolean) => void;
  onFailure: (error: unknown) => void;
}

/** How long an informer outlives its last subscriber, so that a run's next activity need not list again. */
const LINGER_MS = 60_000;

const informersByTransport = new WeakMap<object, Map<object, unknown>>();

/** An informer that starts with its first subscriber, and stops a while after its last has left. */
export class SharedInformer<T extends Stored<object>> {
  private readonly subscribers = new Set<Subscriber<T>>();
  private readonly ended = new AbortController();
  private readonly loading: Promise<Informer<T>>;
  private linger?: NodeJS.Timeout;

  private constructor(
    api: KubernetesApi,
    { resource, ...options }: SharedList<T>,
    giveUpAfterMs: number,
    forget: () => void,
  ) {
    this.ended.signal.addEventListener('abort', forget);
    const onChange: Subscriber<T>['onChange'] = (object, deleted) => {
      for (const subscriber of this.subscribers) subscriber.onChange(object, deleted);
    };
    this.loading = Informer.load(api.withSignal(this.ended.signal), resource, {
      ...options,
      onChange,
      background: true,
    });
    this.loading
      .then((informer) => informer.follow(giveUpAfterMs))
      .catch((error: unknown) => {
        this.ended.abort();
        for (const subscriber of this.subscribers) subscriber.onFailure(error);
      });
  }

  /** Subscribes until the API's signal aborts. Resolves once the list is loaded. */
  static subscribe<T extends Stored<object>>(
    api: KubernetesApi,
    list: SharedList<T>,
    giveUpAfterMs: number,
    subscriber: Subscriber<T>,
  ): Promise<Informer<T>> {
    api.signal.throwIfAborted();
    const all = informersByTransport.get(api.transport) ?? new Map<object, unknown>();
    informersByTransport.set(api.transport, all);
    if (!all.has(list)) all.set(list, new SharedInformer(api, list, giveUpAfterMs, () => all.delete(list)));
    return (all.get(list) as SharedInformer<T>).join(subscriber, api.signal);
  }

  private join(subscriber: Subscriber<T>, signal: AbortSignal): Promise<Informer<T>> {
    clearTimeout(this.linger);
    this.subscribers.add(subscriber);
    return new Promise((resolve, reject) => {
      signal.addEventListener('abort', () => {
        this.subscribers.delete(subscriber);
        if (this.subscribers.size === 0) this.linger = setTimeout(() => this.ended.abort(), LINGER_MS).unref();
        reject(signal.reason as Error);
      });
      this.loading.then(resolve, reject);
    });
  }
}
