import { JOBS, PODS } from '../../activities/clients/kubernetes/resources.js';
import { PREFIX, useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';

const cluster = useCluster({
  settings: {
    profiles: {
      repair: {
        work: [{ manual: { instructions: 'Swap the fan' } }],
        burnIn: { timeout: '1h', checks: [{ signal: {} }] },
      },
    },
  },
});
const job = (script) => ({ job: { image: cluster.image, command: ['sh', '-c', script] } });
const jobsOf = async ({ runId }) => (await cluster.api.list(JOBS, { labelSelector: `haulout/run-id=${runId}` })).items;
const awaitingVerdict = async (node, input) => {
  const run = await cluster.start('maintainNode', { node, reason: 'new DIMM', by: 'ann', ...input });
  await run.inPhase('burning-in');
  return run;
};

test('a node goes through every phase, and its pods move', async () => {
  const fixture = await cluster.createFixture();
  const node = await fixture.addNode();
  await fixture.deployment('web', 2);
  await fixture.budget('web', 'web', { maxUnavailable: 1 });
  const [daemon] = await fixture.daemonSet('agent');
  const spare = await fixture.addNode();

  const work = [{ manual: { instructions: 'Replace DIMM B2' } }];
  const burnIn = { checks: [job('echo fine'), { signal: {} }] };
  const run = await cluster.start('maintainNode', { node, reason: 'new DIMM', by: 'ann@example.test', work, burnIn });
  const working = await run.inPhase('working');
  expect(working.waiting).toMatchObject([{ for: 'manual work: Replace DIMM B2', send: { signal: 'workCompleted' } }]);
  expect(await cluster.gate(node)).toMatchObject({ held: true, cordoned: true, hold: { reason: 'new DIMM' } });
  expect((await fixture.running('web', 2)).map(({ spec }) => spec.nodeName)).toEqual([spare, spare]);
  expect(await fixture.get(PODS, daemon.metadata.name)).toMatchObject({ metadata: { uid: daemon.metadata.uid } });

  await run.signal('workCompleted');
  await run.inPhase('burning-in');
  expect(await cluster.gate(node)).toMatchObject({ held: true, cordoned: false });
  await run.signal('burnInCompleted', { passed: true, by: 'bob' });

  const record = await run.result();
  expect(record.phases.map(({ phase }) => phase).join(' ')).toBe(
    'holding checking preparing draining working uncordoning burning-in releasing settling released',
  );
  expect(record).toMatchObject({
    taintRemoved: true,
    cordoned: false,
    skipped: [{ pod: expect.stringContaining('agent') }],
  });
  expect(record.evicted).toHaveLength(2);
  expect(record.checks.find(({ kind }) => kind === 'job')).toMatchObject({
    outcome: 'passed',
    evidence: { exitCode: 0 },
  });
  const gate = await cluster.gate(node);
  expect(gate).toMatchObject({ held: false, hold: null, cordoned: false, lock: null });
  expect(gate.verified).toMatch(/^ann@example\.test@\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z$/);
  expect(await jobsOf(run)).toEqual([]);

  const { stdout } = await cluster.kubectl('describe', 'node', node);
  for (const reason of ['Held', 'Draining', 'BurningIn', 'Released'])
    expect(stdout).toMatch(new RegExp(`Normal +${reason} `));
});

test('a profile supplies sections, and input overrides objects by key and lists whole', async () => {
  const node = await cluster.addNode();
  const run = await cluster.start('maintainNode', {
    node,
    reason: 'fan',
    profile: 'repair',
    burnIn: { checks: [job('true')] },
  });
  expect((await run.inPhase('working')).waiting[0].for).toContain('Swap the fan');
  await run.signal('workCompleted', { by: 'ann' });
  const { checks } = await run.result();
  expect(checks.filter(({ kind }) => kind === 'signal')).toEqual([]);
  const { events } = await run.fetchHistory();
  const timers = events.flatMap((event) => event.timerStartedEventAttributes?.startToFireTimeout.seconds ?? []);
  expect(timers.map(Number)).toContain(3600);
});

describe('the node stays held', () => {
  const staysHeld = async (node, { message }) => {
    expect(await cluster.gate(node)).toMatchObject({
      held: true,
      hold: { reason: 'new DIMM' },
      verified: null,
      lock: null,
    });
    expect(message).toContain(`haulout retry ${node}`);
  };

  test('after a failing verdict', async () => {
    const node = await cluster.addNode();
    const run = await awaitingVerdict(node);
    await run.signal('burnInCompleted', { passed: false, note: 'ECC errors' });
    const failure = await run.failure();
    expect(failure).toMatchObject({ type: 'BurnInFailed', message: expect.stringContaining('ECC errors') });
    await staysHeld(node, failure);
  });

  test('after a Job that fails, whose exit code is kept', async () => {
    const node = await cluster.addNode();
    const run = await cluster.start('maintainNode', {
      node,
      reason: 'new DIMM',
      burnIn: { checks: [job('exit 7'), 'signal'] },
    });
    const failure = await run.failure();
    expect(failure.type).toBe('BurnInFailed');
    expect(failure.record.checks).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ kind: 'job', outcome: 'failed', evidence: expect.objectContaining({ exitCode: 7 }) }),
        expect.objectContaining({ kind: 'signal', outcome: 'not-exercised' }),
      ]),
    );
    await staysHeld(node, failure);
  });

  test('after a timeout', async () => {
    const node = await cluster.addNode();
    const failure = await (
      await cluster.start('maintainNode', { node, reason: 'new DIMM', burnIn: { timeout: '1s' } })
    ).failure();
    expect(failure).toMatchObject({ type: 'BurnInFailed', message: expect.stringContaining('timed out after 1s') });
    await staysHeld(node, failure);
  });

  test('after a cancellation, which removes the Job', async () => {
    const node = await cluster.addNode();
    const run = await awaitingVerdict(node, { burnIn: { checks: [job('sleep 3600')] } });
    await eventually(async () => (await jobsOf(run))[0]?.status.active);
    await run.cancel();
    expect((await run.failure()).type).toBe('CancelledFailure');
    await staysHeld(node, await run.inPhase('cancelled'));
    expect(await jobsOf(run)).toEqual([]);
  });

  test('after its Job is deleted, which is no evidence', async () => {
    const node = await cluster.addNode();
    const run = await awaitingVerdict(node, { burnIn: { checks: [job('sleep 3600')] } });
    const { metadata } = await eventually(async () => (await jobsOf(run)).find(({ status }) => status.active));
    await cluster.api.delete(JOBS, metadata);
    const failure = await run.failure();
    expect(failure.message).toContain('not exercised');
    await staysHeld(node, failure);
  });

  test('after Terminate; the next run takes the lock and clears the Job', async () => {
    const node = await cluster.addNode();
    const first = await awaitingVerdict(node, { burnIn: { checks: [job('sleep 3600')] } });
    await eventually(async () => (await jobsOf(first))[0]?.status.active);
    await first.terminate();
    expect(await cluster.gate(node)).toMatchObject({ held: true, lock: expect.stringContaining(first.workflowId) });

    const second = await cluster.start('verifyNode', { node, by: 'ann' });
    await second.inPhase('burning-in');
    expect(await jobsOf(first)).toEqual([]);
    await second.signal('burnInCompleted', { passed: true });
    expect(await second.result()).toMatchObject({ phase: 'released', reason: 'new DIMM' });
  });

  test.each([
    ['its first task', (tasks) => tasks[0]],
    ['its last task', (tasks) => tasks.at(-1)],
  ])('after a Reset to %s, though the verdict is delivered again', async (_, choose) => {
    const node = await cluster.addNode();
    const run = await awaitingVerdict(node, { burnIn: { checks: ['signal', job('sleep 3600')] } });
    await eventually(async () => (await jobsOf(run))[0]?.status.active);
    const { events } = await run.fetchHistory();
    await run.signal('burnInCompleted', { passed: true });
    const before = (await cluster.node(node)).metadata.annotations;
    const { runId } = await cluster.temporal.workflowService.resetWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: run.workflowId, runId: run.runId },
      workflowTaskFinishEventId: choose(events.filter((event) => event.workflowTaskCompletedEventAttributes)).eventId,
      requestId: crypto.randomUUID(),
    });
    expect((await cluster.run(run.workflowId, runId).failure()).type).toBe('RunReset');
    expect((await cluster.node(node)).metadata.annotations).toEqual(before);
    expect((await cluster.gate(node)).held).toBe(true);
  });
});

describe('other people', () => {
  test('a hold placed during the burn-in survives a passing verdict', async () => {
    const node = await cluster.addNode();
    const run = await awaitingVerdict(node);
    await cluster.execute('holdNode', { node, reason: 'fan failure', by: 'bob' });
    expect((await run.blockedBy('HeldMeanwhile')).message).toContain('fan failure');
    await run.signal('burnInCompleted', { passed: true });
    expect((await run.failure()).type).toBe('HeldMeanwhile');
    expect(await cluster.gate(node)).toMatchObject({ held: true, hold: { reason: 'fan failure' }, lock: null });
  });

  test('a hold that was lifted stops the run before its next change', async () => {
    const node = await cluster.addNode();
    const run = await cluster.start('maintainNode', { node, reason: 'fan', work: ['manual'] });
    await run.inPhase('working');
    const { verified } = await cluster.execute('releaseNode', { node, by: 'bob' });
    await run.signal('workCompleted');
    expect((await run.failure()).type).toBe('HoldLost');
    expect(await cluster.gate(node)).toMatchObject({ held: false, cordoned: true, verified });
  });

  test('a node that was deleted and registered again is left alone', async () => {
    const fixture = await cluster.createFixture();
    const node = await fixture.addNode();
    const run = await awaitingVerdict(node);
    await run.when(({ checks }) => checks.some(({ kind }) => kind === 'ready'));
    await cluster.kubectlOrThrow('delete', 'node', node);
    await fixture.addNode({
      name: node,
      spec: { taints: [{ key: `${PREFIX}/unverified`, value: 'true', effect: 'NoSchedule' }] },
    });
    await run.signal('burnInCompleted', { passed: true });
    expect((await run.failure()).type).toBe('NodeReplaced');
    expect((await cluster.gate(node)).held).toBe(true);
    expect(JSON.stringify((await cluster.node(node)).metadata.annotations ?? {})).not.toContain('haulout');
  });

  test('a second run is NodeBusy, naming the first', async () => {
    const node = await cluster.addNode();
    const first = await awaitingVerdict(node);
    const before = await cluster.gate(node);
    for (const [workflow, input] of [['drainNode'], ['maintainNode', { reason: 'x', takeOver: true }]]) {
      const failure = await (await cluster.start(workflow, { node, ...input })).failure();
      expect(failure).toMatchObject({ type: 'NodeBusy', message: expect.stringContaining(first.workflowId) });
    }
    expect(await cluster.gate(node)).toEqual(before);
  });

  test.each([
    ['of another Temporal', JSON.stringify({ temporal: 'elsewhere', workflowId: 'theirs', runId: 'r' })],
    ['that cannot be read', 'theirs'],
  ])('a lock %s is busy', async (_, lock) => {
    const node = await cluster.addNode({ annotations: { 'haulout/run': lock } });
    const failure = await (await cluster.start('drainNode', { node })).failure();
    expect(failure).toMatchObject({ type: 'NodeBusy', message: expect.stringContaining('theirs') });
  });

  test('a hold under another name needs takeOver, and the default name matches nobody', async () => {
    const node = await cluster.addNode();
    await cluster.execute('holdNode', { node, reason: 'suspect disk' });
    for (const by of [undefined, 'ann']) {
      expect((await (await cluster.start('maintainNode', { node, reason: 'x', by })).failure()).type).toBe(
        'AlreadyHeld',
      );
    }
    const run = await awaitingVerdict(node, { takeOver: true });
    expect((await run.status()).replaced).toMatchObject({ by: 'temporal', reason: 'suspect disk' });
  });

  test("someone else's cordon stays, and a burn-in pod waits for it to go", async () => {
    const node = await cluster.addNode();
    await cluster.kubectlOrThrow('cordon', node);
    const run = await awaitingVerdict(node, { burnIn: { checks: [job('true')] } });
    expect((await run.blockedBy('ForeignCordon')).message).toContain('kubectl');
    await cluster.kubectlOrThrow('uncordon', node);
    expect((await run.result()).phase).toBe('released');
  });

  test('a cordon that someone set again is no longer ours', async () => {
    const node = await cluster.addNode();
    const run = await cluster.start('maintainNode', { node, reason: 'fan', work: ['manual'] });
    await run.inPhase('working');
    await cluster.kubectlOrThrow('uncordon', node);
    await cluster.kubectlOrThrow('cordon', node);
    await run.signal('workCompleted');
    await run.inPhase('burning-in');
    await run.signal('burnInCompleted', { passed: true });
    expect(await run.result()).toMatchObject({
      taintRemoved: true,
      cordoned: true,
      message: expect.stringContaining('still cordoned'),
    });
  });

  test('autoscalers are kept off until the release, and their annotations then are as before', async () => {
    const autoscaler = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';
    const karpenter = 'karpenter.sh/do-not-disrupt';
    const node = await cluster.addNode({ annotations: { [autoscaler]: 'false' } });
    const annotations = async () => (await cluster.node(node)).metadata.annotations;
    const failed = await awaitingVerdict(node);
    await failed.signal('burnInCompleted', { passed: false });
    await failed.failure();
    expect(await annotations()).toMatchObject({ [autoscaler]: 'true', [karpenter]: 'true' });

    await cluster.execute('verifyNode', { node, by: 'ann', burnIn: { checks: [job('true')] } });
    expect((await annotations())[autoscaler]).toBe('false');
    expect(Object.keys(await annotations())).not.toContain(karpenter);
  });
});

describe('verifyNode', () => {
  test('proves a new node, past its standing taints, through the scheduler', async () => {
    const standing = [
      { key: 'nvidia.com/gpu', value: 'present', effect: 'NoSchedule' },
      { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' },
    ];
    const node = await cluster.addNode({
      spec: { taints: [{ key: `${PREFIX}/unverified`, effect: 'NoExecute' }, ...standing] },
    });
    await cluster.execute('verifyNode', { node, burnIn: { checks: [job('true')] } });
    expect((await cluster.node(node)).spec.taints).toEqual(standing);
    const created = cluster.proxy.requests.findLast(({ method, path }) => method === 'POST' && path.endsWith('/jobs'));
    expect(created.body.spec.template.spec.nodeName).toBeUndefined();
  });

  test('refuses a node that is in service', async () => {
    const node = await cluster.addNode();
    expect((await (await cluster.start('verifyNode', { node })).failure()).type).toBe('NotHeld');
    expect(await cluster.gate(node)).toMatchObject({ held: false, lock: null });
  });
});

test('a signal that is early, malformed, stale or misspelt does not count, and says why', async () => {
  const node = await cluster.addNode();
  const run = await cluster.start('maintainNode', { node, reason: 'fan', work: ['manual'] });
  await run.inPhase('working');
  await run.signal('burnInCompleted', { passed: true });
  await run.signal('workCompleted');
  await run.inPhase('burning-in');
  await run.signal('burnInCompleted');
  await run.signal('burnInCompleted', { passed: 'true' });
  await run.signal('burnInCompleted', { passed: true, token: 'yesterday' });
  await run.signal('burnInCompleted', { passed: true, check: 'gpu' });
  await run.signal('burninComplete', { passed: true });
  const { ignored, phase } = await run.when((status) => status.ignored.length === 6);
  expect(phase).toBe('burning-in');
  expect(ignored.map(({ reason }) => reason)).toEqual(
    [
      'phase working',
      'passed: is required',
      'must be true or false',
      'stale token',
      'must name',
      'did you mean "burnInCompleted"',
    ].map((part) => expect.stringContaining(part)),
  );
});

test('named signal checks each need their own verdict, with the token of this attempt', async () => {
  const node = await cluster.addNode();
  const checks = [{ signal: { name: 'gpu', requireToken: true } }, { signal: { name: 'network' } }];
  const run = await awaitingVerdict(node, { burnIn: { checks } });
  const token = (await cluster.node(node)).metadata.annotations['haulout/burn-in-token'];
  const refusal = (verdict) => run.executeUpdate('submitVerdict', { args: [verdict] }).catch(({ cause }) => cause.type);
  expect(await refusal({ passed: true, check: 'gpu' })).toBe('StaleToken');
  await run.signal('burnInCompleted', { passed: true, check: 'gpu', token });
  expect(await refusal({ passed: true })).toBe('UnknownCheck');
  await run.signal('burnInCompleted', { passed: true, check: 'network' });
  expect((await run.result()).phase).toBe('released');
});

test('`before` runs ahead of the cordon, and `finally` also after a failure', async () => {
  const node = await cluster.addNode();
  const run = await cluster.start('maintainNode', {
    node,
    reason: 'fan',
    before: ['manual'],
    finally: ['manual'],
    burnIn: { timeout: '1s' },
  });
  await run.inPhase('preparing');
  expect((await cluster.gate(node)).cordoned).toBe(false);
  await run.signal('workCompleted');
  await run.when(
    ({ phase, waiting }) => phase === 'burning-in' && waiting.some(({ send }) => send?.signal === 'workCompleted'),
  );
  await run.signal('workCompleted');
  const { type, record } = await run.failure();
  expect([type, record.steps.map(({ section }) => section)]).toEqual(['BurnInFailed', ['before', 'finally']]);
});
