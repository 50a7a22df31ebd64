import { eventually } from '../support/eventually.js';
import { untilCancelled } from '../support/stand-ins/activities.js';
import { useStandIns } from '../support/stand-ins/index.js';
import { CLUSTER_UID } from '../support/stand-ins/nodes.js';

const standIns = useStandIns();

const reportOf = (policies) => ({
  state: 'enabled',
  podCidrs: ['10.244.0.0/16'],
  secret: 'haulout/haulout-settings',
  label: 'haulout/isolated=true',
  namespaces: policies,
  policies,
  pending: 0,
  foreign: [],
  blockers: [],
});

/** Each call reports one more policy than the report that it is given, up to `most`. */
const countUpTo = (most) =>
  standIns.override('reconcileIsolation', ({ known }) =>
    known?.policies === most ? untilCancelled() : reportOf((known?.policies ?? 0) + 1),
  );

const startReconciler = async () => standIns.run((await standIns.start('isolateNamespaces')).workflowId);

test('it hands each report to the next call, also across a continue-as-new, and runs until it is cancelled', async () => {
  countUpTo(40);
  const run = await startReconciler();
  expect(await run.when(({ policies }) => policies === 40)).toMatchObject({ cluster: CLUSTER_UID, blockers: [] });
  expect(await run.activities('pinCluster')).toEqual([]);
  const first = await eventually(async () => (await run.inputsOf('reconcileIsolation'))[0]);
  expect([first.cluster, first.known.policies > 1]).toEqual([CLUSTER_UID, true]);
  await run.cancel();
  expect((await run.failure()).type).toBe('CancelledFailure');
});

test('a refusal shows as a blocker and does not end it, and it tries again after a pause', async () => {
  standIns.refuse('reconcileIsolation', 'Forbidden', 'It may not list namespaces.');
  const run = await startReconciler();
  expect((await run.blockedBy('Forbidden')).message).toBe('It may not list namespaces.');
  expect(await eventually(async () => (await run.timers())[0])).toBe(5);
  expect((await run.describe()).status.name).toBe('RUNNING');
});

test.each([
  [{ cluster: 'another' }, 'WrongCluster'],
  [{ podCidrs: '10.0.0.0/8' }, 'InvalidInput'],
])('the input %j fails it as %s', async (input, type) => {
  expect(await standIns.failureOf('isolateNamespaces', input)).toMatchObject({ type });
});
