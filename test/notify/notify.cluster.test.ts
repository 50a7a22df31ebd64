import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { startReceiver } from '../support/receiver.js';

const cluster = useCluster({ worker: false });
const HOOK = '/hook-s3cr3t';
const SLACK = '/slack-s3cr3t';
const TOKEN = 'token-s3cr3t';
let receiver;
let worker;

beforeAll(async () => {
  receiver = await startReceiver();
  worker = await cluster.startWorker({ SLACK_URL: receiver.url + SLACK, HAULOUT_LOG_FORMAT: 'json' });
});
afterAll(() => receiver.close());
beforeEach(() => Object.assign(receiver, { answer: () => 200, requests: [] }));

function configure({ hook, slack, ...more } = {}) {
  const url = { file: cluster.file('url', `\ufeff${receiver.url}${HOOK}\r\n`) };
  const receivers = {
    hook: { url, token: { file: cluster.file('token', `${TOKEN}\n`) }, ...hook },
    ...(slack && { slack: { url: { env: 'SLACK_URL' }, format: 'slack', ...slack } }),
  };
  const notify = { temporalUi: cluster.sandbox.uiUrl, receivers, ...more };
  cluster.configure({ notify });
}

const eventsOf = async (handle) => (await handle.fetchHistory()).events;
const noticesOf = async (run) =>
  (await eventsOf(run))
    .flatMap((event) => event.childWorkflowExecutionStartedEventAttributes ?? [])
    .map(({ workflowExecution }) => cluster.run(workflowExecution.workflowId));
/** Payloads are bytes, which JSON would show as base64. */
const textOf = async (handle) =>
  JSON.stringify(await eventsOf(handle), (key, value) =>
    key === 'data' && typeof value === 'string' ? Buffer.from(value, 'base64').toString() : value,
  );

test('a run tells that it is blocked, waits and ends, to those who want it, and no secret is kept', async () => {
  configure({ slack: { events: ['ended'] } });
  const fixture = await cluster.createFixture();
  const node = await fixture.addNode();
  await fixture.barePod('lone');
  const pod = `${fixture.namespace}/lone`;
  const burnIn = { checks: [{ signal: { requireToken: true } }] };
  const run = await cluster.start('maintainNode', { node, reason: '<!channel> *fan*', by: 'ops', burnIn });

  const blocked = await receiver.waitFor(HOOK, { event: 'blocked' });
  expect(blocked).toMatchObject({ node, phase: 'checking', blockers: { Unmanaged: 1 }, taskQueue: cluster.taskQueue });
  expect(blocked.details.join('\n')).toContain(`haulout allow ${node} --pod ${pod} --blocker Unmanaged`);
  expect(blocked.url).toBe(`${cluster.sandbox.uiUrl}/namespaces/default/workflows/${run.workflowId}/${run.runId}`);
  await run.executeUpdate('allow', { args: [{ pod, blocker: 'Unmanaged' }] });

  const waiting = await receiver.waitFor(HOOK, { event: 'waiting' });
  const { token } = await run.status();
  expect(waiting.details).toContain(`haulout burn-in pass ${node} --token TOKEN`);
  expect(JSON.stringify(waiting)).not.toContain(token);
  await run.signal('burnInCompleted', { passed: true, token });
  await run.result();

  const notices = await noticesOf(run);
  await Promise.all(notices.map((notice) => notice.result()));
  expect(receiver.bodies(HOOK).map(({ event }) => event)).toEqual(['blocked', 'waiting', 'ended']);
  expect(receiver.requests.find(({ path }) => path === HOOK).headers.authorization).toBe(`Bearer ${TOKEN}`);
  expect(receiver.bodies(SLACK).map(({ text }) => text)).toEqual([`The run on ${node} ended: released`]);
  expect(JSON.stringify(receiver.bodies(SLACK))).toContain('&lt;!channel&gt; *fan*');
  const kept = (await Promise.all([run, ...notices].map(textOf))).join();
  expect(kept).toContain('SLACK_URL');
  expect(kept + worker.output.stderr).not.toContain('s3cr3t');
});

test('a blocker that may clear by itself is told of once it has lasted', async () => {
  configure({ blockedFor: '2s' });
  const fixture = await cluster.createFixture();
  const node = await fixture.addNode();
  const burnIn = { checks: [{ ready: { allocatable: { 'example.test/gpu': 8 } } }] };
  const run = await cluster.start('maintainNode', { node, reason: 'kernel', burnIn });
  const { at, phase } = await receiver.waitFor(HOOK, { event: 'blocked', node });
  const [{ since, needsDecision }] = (await run.status()).blockers;
  expect({ phase, needsDecision }).toEqual({ phase: 'burning-in', needsDecision: false });
  expect(Date.parse(at) - Date.parse(since)).toBeGreaterThanOrEqual(2000);
  await run.cancel();
  await receiver.waitFor(HOOK, { event: 'ended', phase: 'cancelled' });
});

test('a receiver that is down holds up neither the run nor another receiver, and hears of it later', async () => {
  configure({ slack: {} });
  receiver.answer = ({ path }) => (path === HOOK ? 503 : 200);
  const run = await cluster.start('releaseNode', { node: await cluster.addNode() });
  expect((await run.failure()).type).toBe('NotHeld');
  await eventually(() => receiver.bodies(SLACK).length > 0 && receiver.requests.some(({ status }) => status === 503));

  receiver.answer = () => 200;
  const { id } = await receiver.waitFor(HOOK, { event: 'failed', error: 'NotHeld' });
  expect(new Set(receiver.requests.filter(({ path }) => path === HOOK).map(({ body }) => body.id))).toEqual(
    new Set([id]),
  );
});

test('a run ends while a receiver that never answers still has its request', async () => {
  configure();
  receiver.answer = () => undefined;
  const run = await cluster.start('holdNode', { node: await cluster.addNode(), reason: 'fan' });
  await run.result();
  await eventually(() => receiver.requests.length > 0);
  const [notice] = await noticesOf(run);
  expect((await notice.describe()).status.name).toBe('RUNNING');
});

test.each([
  ['in the end', { retryFor: '5s' }, 500, /^The notice was given up\. The receiver hook/],
  ['at once where it is refused as such', {}, 400, /The receiver hook answered 400\.$/],
])('a notice is given up %s, and the log says so', async (_, settings, status, message) => {
  configure(settings);
  receiver.answer = () => status;
  const node = await cluster.addNode();
  const run = await cluster.start('holdNode', { node, reason: 'fan' });
  await run.result();
  const [notice] = await noticesOf(run);
  expect(await notice.failure()).toMatchObject({ type: 'NoticeUndelivered', message: expect.stringMatching(message) });
  await eventually(() =>
    worker.output.stderr.split('\n').some((line) => line.includes('given up') && line.includes(node)),
  );
  expect((await textOf(notice)) + worker.output.stderr).not.toContain('s3cr3t');
});

test("the routine end of a rollout's node is told only to those who ask, but its failure to all", async () => {
  configure({ slack: { events: ['child-ended'] } });
  const start = async (check) => {
    const input = { node: await cluster.addNode(), reason: 'patch', burnIn: { timeout: '60s', checks: [check] } };
    return cluster.start('maintainNode', undefined, { args: [input, { slot: 'given', rollout: 'some-rollout' }] });
  };
  const [good, bad] = await Promise.all([start({ ready: {} }), start({ signal: {} })]);
  await good.result();
  await bad.when(({ waiting }) => waiting.some(({ send }) => send));
  await bad.signal('burnInCompleted', { passed: false });
  await bad.failure();
  await Promise.all((await Promise.all([good, bad].map(noticesOf))).flat().map((notice) => notice.result()));
  expect(
    receiver
      .bodies(HOOK)
      .map(({ event, workflowId }) => `${event} ${workflowId}`)
      .sort(),
  ).toEqual([`failed ${bad.workflowId}`, `waiting ${bad.workflowId}`]);
  expect(receiver.bodies(SLACK).map(({ text }) => text)).toEqual([expect.stringContaining('ended: released')]);
});

test('a notice that names no run links to the list, and one that nobody wants costs a run nothing', async () => {
  configure({ hook: { events: ['warning'] } });
  await cluster.execute('sendNotice', { notice: { event: 'warning', title: 'Look' }, receivers: ['hook'] });
  expect(receiver.bodies(HOOK)).toMatchObject([{ title: 'Look', url: expect.stringMatching(/default\/workflows$/) }]);

  const run = await cluster.start('holdNode', { node: await cluster.addNode(), reason: 'fan' });
  await run.result();
  expect(await textOf(run)).not.toMatch(/ChildWorkflow|timerStarted/i);
});
