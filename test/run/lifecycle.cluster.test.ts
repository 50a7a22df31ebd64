import { JOBS, PODS } from '../../activities/clients/kubernetes/resources.js';
import { eventually } from '../support/eventually.js';
import { PREFIX, useWorld } from '../support/world.js';

const world = useWorld({
  settings: {
    profiles: {
      repair: {
        work: [{ manual: { instructions: 'Swap the fan' } }],
        burnIn: { timeout: '1h', checks: [{ signal: {} }] },
      },
    },
  },
});
const job = (script) => ({ job: { image: world.image, command: ['sh', '-c', script] } });
const jobsOf = async ({ runId }) => (await world.api.list(JOBS, { labelSelector: `haulout/run-id=${runId}` })).items;
const awaitingVerdict = async (node, input) => {
  const run = await world.start('maintainNode', { node, reason: 'new DIMM', by: 'ann', ...input });
  await run.inPhase('burning-in');
  return run;
};

test('a node goes through every phase, and its pods move', async () => {
  const scene = await world.scene();
  const node = await scene.addNode();
  await scene.deployment('web', 2);
  await scene.budget('web', 'web', { maxUnavailable: 1 });
  const [daemon] = await scene.daemonSet('agent');
  const spare = await scene.addNode();

  const work = [{ manual: { instructions: 'Replace DIMM B2' } }];
  const burnIn = { checks: [job('echo fine'), { signal: {} }] };
  const run = await world.start('maintainNode', { node, reason: 'new DIMM', by: 'ann@example.test', work, burnIn });
  const working = await run.inPhase('working');
  expect(working.waiting).toMatchObject([{ for: 'manual work: Replace DIMM B2', send: { signal: 'workCompleted' } }]);
  expect(await world.gate(node)).toMatchObject({ held: true, cordoned: true, hold: { reason: 'new DIMM' } });
  expect((await scene.running('web', 2)).map(({ spec }) => spec.nodeName)).toEqual([spare, spare]);
  expect(await scene.get(PODS, daemon.metadata.name)).toMatchObject({ metadata: { uid: daemon.metadata.uid } });

  await run.signal('workCompleted');
  await run.inPhase('burning-in');
  expect(await world.gate(node)).toMatchObject({ held: true, cordoned: false });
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
  const gate = await world.gate(node);
  expect(gate).toMatchObject({ held: false, hold: null, cordoned: false, lock: null });
  expect(gate.verified).toMatch(/^ann@example\.test@\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z$/);
  expect(await jobsOf(run)).toEqual([]);

  const { stdout } = await world.kubectl('describe', 'node', node);
  for (const reason of ['Held', 'Draining', 'BurningIn', 'Released'])
    expect(stdout).toMatch(new RegExp(`Normal +${reason} `));
});

test('a profile supplies sections, and input overrides objects by key and lists whole', async () => {
  const node = await world.addNode();
  const run = await world.start('maintainNode', {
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
    expect(await world.gate(node)).toMatchObject({
      held: true,
      hold: { reason: 'new DIMM' },
      verified: null,
      lock: null,
    });
    expect(message).toContain(`haulout retry ${node}`);
  };

  test('after a failing verdict', async () => {
    const node = await world.addNode();
    const run = await awaitingVerdict(node);
    await run.signal('burnInCompleted', { passed: false, note: 'ECC errors' });
    const failure = await run.failure();
    expect(failure).toMatchObject({ type: 'BurnInFailed', message: expect.stringContaining('ECC errors') });
    await staysHeld(node, failure);
  });

  test('after a Job that fails, whose exit code is kept', async () => {
    const node = await world.addNode();
    const run = await world.start('maintainNode', {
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
    const node = await world.addNode();
    const failure = await (
      await world.start('maintainNode', { node, reason: 'new DIMM', burnIn: { timeout: '1s' } })
    ).failure();
    expect(failure).toMatchObject({ type: 'BurnInFailed', message: expect.stringContaining('timed out after 1s') });
    await staysHeld(node, failure);
  });

  test('after a cancellation, which removes the Job', async () => {
    const node = await world.addNode();
    const run = await awaitingVerdict(node, { burnIn: { checks: [job('sleep 3600')] } });
    await eventually(async () => (await jobsOf(run))[0]?.status.active);
    await run.cancel();
    expect((await run.failure()).type).toBe('CancelledFailure');
    await staysHeld(node, await run.inPhase('cancelled'));
    expect(await jobsOf(run)).toEqual([]);
  });

  test('after its Job is deleted, which is no evidence', async () => {
    const node = await world.addNode();
    const run = await awaitingVerdict(node, { burnIn: { checks: [job('sleep 3600')] } });
    const { metadata } = await eventually(async () => (await jobsOf(run)).find(({ status }) => status.active));
    await world.api.delete(JOBS, metadata);
    const failure = await run.failure();
    expect(failure.message).toContain('not exercised');
    await staysHeld(node, failure);
  });

  test('after Terminate; the next run takes the lock and clears the Job', async () => {
    const node = await world.addNode();
    const first = await awaitingVerdict(node, { burnIn: { checks: [job('sleep 3600')] } });
    await eventually(async () => (await jobsOf(first))[0]?.status.active);
    await first.terminate();
    expect(await world.gate(node)).toMatchObject({ held: true, lock: expect.stringContaining(first.workflowId) });

    const second = await world.start('verifyNode', { node, by: 'ann' });
    await second.inPhase('burning-in');
    expect(await jobsOf(first)).toEqual([]);
    await second.signal('burnInCompleted', { passed: true });
    expect(await second.result()).toMatchObject({ phase: 'released', reason: 'new DIMM' });
  });

  test.each([
    ['its first task', (tasks) => tasks[0]],
    ['its last task', (tasks) => tasks.at(-1)],
  ])('after a Reset to %s, though the verdict is delivered again', async (_, choose) => {
    const node = await world.addNode();
    const run = await awaitingVerdict(node, { burnIn: { checks: ['signal', job('sleep 3600')] } });
    await eventually(async () => (await jobsOf(run))[0]?.status.active);
    const { events } = await run.fetchHistory();
    await run.signal('burnInCompleted', { passed: true });
    const before = (await world.node(node)).metadata.annotations;
    const { runId } = await world.temporal.workflowService.resetWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: run.workflowId, runId: run.runId },
      workflowTaskFinishEventId: choose(events.filter((event) => event.workflowTaskCompletedEventAttributes)).eventId,
      requestId: crypto.randomUUID(),
    });
    expect((await world.run(run.workflowId, runId).failure()).type).toBe('RunReset');
    expect((await world.node(node)).metadata.annotations).toEqual(before);
    expect((await world.gate(node)).held).toBe(true);
  });
});

describe('other people', () => {
  test('a hold placed during the burn-in survives a passing verdict', async () => {
    const node = await world.addNode();
    const run = await awaitingVerdict(node);
    await world.execute('holdNode', { node, reason: 'fan failure', by: 'bob' });
    expect((await run.blockedBy('HeldMeanwhile')).message).toContain('fan failure');
    await run.signal('burnInCompleted', { passed: true });
    expect((await run.failure()).type).toBe('HeldMeanwhile');
    expect(await world.gate(node)).toMatchObject({ held: true, hold: { reason: 'fan failure' }, lock: null });
  });

  test('a hold that was lifted stops the run before its next change', async () => {
    const node = await world.addNode();
    const run = await world.start('maintainNode', { node, reason: 'fan', work: ['manual'] });
    await run.inPhase('working');
    const { verified } = await world.execute('releaseNode', { node, by: 'bob' });
    await run.signal('workCompleted');
    expect((await run.failure()).type).toBe('HoldLost');
    expect(await world.gate(node)).toMatchObject({ held: false, cordoned: true, verified });
  });

  test('a node that was deleted and registered again is left alone', async () => {
    const scene = await world.scene();
    const node = await scene.addNode();
    const run = await awaitingVerdict(node);
    await run.when(({ checks }) => checks.some(({ kind }) => kind === 'ready'));
    await world.meddle('delete', 'node', node);
    await scene.addNode({
      name: node,
      spec: { taints: [{ key: `${PREFIX}/unverified`, value: 'true', effect: 'NoSchedule' }] },
    });
    await run.signal('burnInCompleted', { passed: true });
    expect((await run.failure()).type).toBe('NodeReplaced');
    expect((await world.gate(node)).held).toBe(true);
    expect(JSON.stringify((await world.node(node)).metadata.annotations ?? {})).not.toContain('haulout');
  });

  test('a second run is NodeBusy, naming the first', async () => {
    const node = await world.addNode();
    const first = await awaitingVerdict(node);
    const before = await world.gate(node);
    for (const [workflow, input] of [['drainNode'], ['maintainNode', { reason: 'x', takeOver: true }]]) {
      const failure = await (await world.start(workflow, { node, ...input })).failure();
      expect(failure).toMatchObject({ type: 'NodeBusy', message: expect.stringContaining(first.workflowId) });
    }
    expect(await world.gate(node)).toEqual(before);
  });

  test.each([
    ['of another Temporal', JSON.stringify({ temporal: 'elsewhere', workflowId: 'theirs', runId: 'r' })],
    ['that cannot be read', 'theirs'],
  ])('a lock %s is busy', async (_, lock) => {
    const node = await world.addNode({ annotations: { 'haulout/run': lock } });
    const failure = await (await world.start('drainNode', { node })).failure();
    expect(failure).toMatchObject({ type: 'NodeBusy', message: expect.stringContaining('theirs') });
  });

  test('a hold under another name needs takeOver, and the default name matches nobody', async () => {
    const node = await world.addNode();
    await world.execute('holdNode', { node, reason: 'suspect disk' });
    for (const by of [undefined, 'ann']) {
      expect((await (await world.start('maintainNode', { node, reason: 'x', by })).failure()).type).toBe('AlreadyHeld');
    }
    const run = await awaitingVerdict(node, { takeOver: true });
    expect((await run.status()).replaced).toMatchObject({ by: 'temporal', reason: 'suspect disk' });
  });

  test("someone else's cordon stays, and a burn-in pod waits for it to go", async () => {
    const node = await world.addNode();
    await world.meddle('cordon', node);
    const run = await awaitingVerdict(node, { burnIn: { checks: [job('true')] } });
    expect((await run.blockedBy('ForeignCordon')).message).toContain('kubectl');
    await world.meddle('uncordon', node);
    expect((await run.result()).phase).toBe('released');
  });

  test('a cordon that someone set again is no longer ours', async () => {
    const node = await world.addNode();
    const run = await world.start('maintainNode', { node, reason: 'fan', work: ['manual'] });
    await run.inPhase('working');
    await world.meddle('uncordon', node);
    await world.meddle('cordon', node);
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
    const node = await world.addNode({ annotations: { [autoscaler]: 'false' } });
    const annotations = async () => (await world.node(node)).metadata.annotations;
    const failed = await awaitingVerdict(node);
    await failed.signal('burnInCompleted', { passed: false });
    await failed.failure();
    expect(await annotations()).toMatchObject({ [autoscaler]: 'true', [karpenter]: 'true' });

    await world.execute('verifyNode', { node, by: 'ann', burnIn: { checks: [job('true')] } });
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
    const node = await world.addNode({
      spec: { taints: [{ key: `${PREFIX}/unverified`, effect: 'NoExecute' }, ...standing] },
    });
    await world.execute('verifyNode', { node, burnIn: { checks: [job('true')] } });
    expect((await world.node(node)).spec.taints).toEqual(standing);
    const created = world.proxy.requests.findLast(({ method, path }) => method === 'POST' && path.endsWith('/jobs'));
    expect(created.body.spec.template.spec.nodeName).toBeUndefined();
  });

  test('refuses a node that is in service', async () => {
    const node = await world.addNode();
    expect((await (await world.start('verifyNode', { node })).failure()).type).toBe('NotHeld');
    expect(await world.gate(node)).toMatchObject({ held: false, lock: null });
  });
});

test('a signal that is early, malformed, stale or misspelt does not count, and says why', async () => {
  const node = await world.addNode();
  const run = await world.start('maintainNode', { node, reason: 'fan', work: ['manual'] });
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
  const node = await world.addNode();
  const checks = [{ signal: { name: 'gpu', requireToken: true } }, { signal: { name: 'network' } }];
  const run = await awaitingVerdict(node, { burnIn: { checks } });
  const token = (await world.node(node)).metadata.annotations['haulout/burn-in-token'];
  const refusal = (verdict) => run.executeUpdate('submitVerdict', { args: [verdict] }).catch(({ cause }) => cause.type);
  expect(await refusal({ passed: true, check: 'gpu' })).toBe('StaleToken');
  await run.signal('burnInCompleted', { passed: true, check: 'gpu', token });
  expect(await refusal({ passed: true })).toBe('UnknownCheck');
  await run.signal('burnInCompleted', { passed: true, check: 'network' });
  expect((await run.result()).phase).toBe('released');
});

test('`before` runs ahead of the cordon, and `finally` also after a failure', async () => {
  const node = await world.addNode();
  const run = await world.start('maintainNode', {
    node,
    reason: 'fan',
    before: ['manual'],
    finally: ['manual'],
    burnIn: { timeout: '1s' },
  });
  await run.inPhase('preparing');
  expect((await world.gate(node)).cordoned).toBe(false);
  await run.signal('workCompleted');
  await run.when(
    ({ phase, waiting }) => phase === 'burning-in' && waiting.some(({ send }) => send?.signal === 'workCompleted'),
  );
  await run.signal('workCompleted');
  const { type, record } = await run.failure();
  expect([type, record.steps.map(({ section }) => section)]).toEqual(['BurnInFailed', ['before', 'finally']]);
});
