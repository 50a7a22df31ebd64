// What happens to a worker's requests on their way to the API server.
import { setTimeout as sleep } from 'node:timers/promises';
import { WORKER } from './checker/log.js';
import type { Experiment } from './experiment.js';
import { seededRandom } from './random.js';

const LATEST_MS = 30_000;
const refusal = (code: number, reason: string) => ({
  kind: 'Status',
  status: 'Failure',
  code,
  reason,
  message: reason,
});

const FOR_ALL = {
  'request lost': ({ drop }) => drop(),
  '429': ({ reply }) => reply(429, refusal(429, 'TooManyRequests'), { 'retry-after': '1' }),
  '5xx': ({ reply, random }) => {
    const code = random.pick([500, 502, 503, 504]);
    reply(code, refusal(code, 'InternalError'));
  },
};

const FOR_WRITES = {
  ...FOR_ALL,
  'reply lost': ({ forward, drop }) => forward().finally(drop),
  '5xx after the write': ({ forward, reply }) => forward().then(() => reply(504, refusal(504, 'Timeout'))),
  'write delayed past its retry': ({ forward, drop, later }) => (drop(), later(forward)),
  'write stalled': ({ pass, later }) => later(pass),
};

// To a create, a 409 means that the object exists, and to a delete that it is another one. Neither would be true.
const FOR_UPDATES = { ...FOR_WRITES, '409': ({ reply }) => reply(409, refusal(409, 'Conflict')) };

export interface FaultRates {
  /** The shares of requests that meet a fault. */
  reads: number;
  writes: number;
}

/** Takes over the proxy. Gives the call that delivers all writes that are still under way. */
export function disturbRequests(experiment: Experiment, seed: string, faultRates: FaultRates): () => Promise<unknown> {
  const random = seededRandom(seed, 'requests');
  const underWay = new Set<Promise<unknown>>();
  const deliverNow = new AbortController();

  function later(send: () => Promise<unknown>): Promise<unknown> {
    const delivery = sleep(random.below(LATEST_MS), undefined, { signal: deliverNow.signal }).then(send, send);
    underWay.add(delivery);
    return delivery;
  }

  async function serve(request, actions): Promise<unknown> {
    request.headers['user-agent'] = WORKER;
    const writes = request.method !== 'GET';
    if (writes && experiment.writes.isExclusive) return actions.drop();
    if (writes && !request.query.dryRun && !request.path.includes('/events')) await experiment.onWrite(request);
    const logged = (send) => () => (writes ? experiment.writes.shared(send) : send());
    const tools = { ...actions, pass: logged(actions.pass), forward: logged(actions.forward), later, random };
    if (!random.chance(writes ? faultRates.writes : faultRates.reads)) return tools.pass();
    if (request.query.watch) {
      experiment.countFault('watch cut');
      return tools.pass().then(() => setTimeout(actions.drop, random.below(2000)).unref());
    }
    const updates = request.method === 'PATCH' || request.path.endsWith('/eviction');
    const [name, fault] = random.pick(Object.entries(updates ? FOR_UPDATES : writes ? FOR_WRITES : FOR_ALL));
    experiment.countFault(name);
    return fault(tools);
  }

  experiment.cluster.proxy.always(
    () => true,
    (request, actions) => serve(request, actions).catch(actions.drop),
  );
  return () => (deliverNow.abort(), Promise.allSettled(underWay));
}
