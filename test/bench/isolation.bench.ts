import { NAMESPACES, NETWORK_POLICIES } from '../../activities/clients/kubernetes/resources.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { median, report, seconds } from './measure.js';

const COUNT = Number(process.env.HAULOUT_BENCH_NAMESPACES ?? 2000);
const AT_ONCE = 20;
const ENABLE = ['isolation', 'enable', '--pod-cidrs', '10.244.0.0/16,fd00:10:244::/56', '--json'];

const cluster = useCluster({ sandbox: { nodes: 1, simulated: true } });

const addNamespace = (name) => cluster.api.create(NAMESPACES, {}, { metadata: { name } });
const address = (namespace) => ({ namespace, name: 'haulout-isolation' });
const hasPolicy = (namespace) => eventually(() => cluster.api.get(NETWORK_POLICIES, address(namespace)));
const policies = async () => (await cluster.api.list(NETWORK_POLICIES)).items.length;

/** Runs the command, and gives its result, its time and the writes to policies that it caused. */
async function measure(args) {
  const from = cluster.proxy.requests.length;
  let json;
  const time = await seconds(async () => ({ json } = await cluster.haulout(...args)));
  expect(json).toMatchObject({ pending: 0, blockers: [] });
  const writes = cluster.proxy.requests
    .slice(from)
    .filter(({ method, path }) => method !== 'GET' && path.includes('/networkpolicies'));
  return { time, writes: writes.length, run: cluster.run(json.workflowId) };
}

test('isolation', async () => {
  for (let first = 0; first < COUNT; first += AT_ONCE) {
    const batch = Array.from({ length: Math.min(AT_ONCE, COUNT - first) }, (_, index) => `tenant-${first + index}`);
    await Promise.all(batch.map(addNamespace));
  }

  const first = await measure(ENABLE);
  const withDefault = COUNT + 1;
  expect(await policies()).toBe(withDefault);
  report(`isolation: ${COUNT} namespaces converge`, first.time, 's');
  report('isolation: writes of the first reconciliation', first.writes, 'writes', { atMost: withDefault });
  report('isolation: history of the reconciler by then', (await first.run.describe()).historyLength, 'events', {
    atMost: 250,
  });

  await first.run.terminate();
  const second = await measure(ENABLE);
  report('isolation: a second reconciliation, by a new reconciler', second.time, 's');
  report('isolation: writes of the second reconciliation', second.writes, 'writes', { atMost: 0 });

  const added = [];
  const repaired = [];
  for (let index = 0; index < 9; index++) {
    added.push(await seconds(() => addNamespace(`late-${index}`).then(() => hasPolicy(`late-${index}`))));
    const tenant = `tenant-${index}`;
    repaired.push(
      await seconds(() => cluster.api.delete(NETWORK_POLICIES, address(tenant)).then(() => hasPolicy(tenant))),
    );
  }
  report('isolation: a new namespace has its policy (median of 9, polled at 0.1 s)', median(added), 's', { atMost: 5 });
  report('isolation: a deleted policy is back (median of 9, polled at 0.1 s)', median(repaired), 's', { atMost: 5 });

  const removal = await measure(['isolation', 'disable', '--json']);
  expect(await policies()).toBe(0);
  report('isolation: every policy is removed', removal.time, 's');
});
