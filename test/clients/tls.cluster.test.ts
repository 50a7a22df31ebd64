import { X509Certificate } from 'node:crypto';
import pLimit from 'p-limit';
import { useCluster } from '../support/cluster.js';
import { loggedBy } from '../support/command.js';
import { eventually } from '../support/eventually.js';
import { newMonitor } from '../support/monitor.js';
import { certificate, SERVER_NAME, startFront } from '../support/temporal-front.js';

const cluster = useCluster({ worker: false });
const KEY = 'key-s3cr3t';
const fronts = {};
const clients = {};
let authority;
let trust;

beforeAll(async () => {
  authority = await certificate('authority');
  const server = await certificate(SERVER_NAME, { ca: authority });
  const start = (tls) => startFront(cluster.env.TEMPORAL_ADDRESS, tls);
  fronts.mutual = await start({ ...server, ca: authority.cert, requestCert: true });
  fronts.keyed = await start(server);
  fronts.expired = await start(await certificate(SERVER_NAME, { ca: authority, days: -1 }));
  for (const [name, days] of Object.entries({ first: 30, renewed: 60, expired: -1 }))
    clients[name] = await certificate(name, { ca: authority, days });
  clients.stranger = await certificate('stranger', { ca: await certificate('another authority') });
  trust = {
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: cluster.file('ca.pem', authority.cert),
    TEMPORAL_TLS_SERVER_NAME: SERVER_NAME,
  };
});
beforeEach(() => {
  fronts.mutual.admits = () => true;
  // Like Temporal's own authorizer, it lets anyone ask what the server is.
  fronts.keyed.admits = ({ method, key }) => key === KEY || method === 'GetSystemInfo';
  for (const front of Object.values(fronts)) front.calls = [];
});
afterEach(() => cluster.killWorkers());
afterAll(() => Object.values(fronts).forEach((front) => front.cut()));

const mutual = (name, folder = name) => ({
  ...trust,
  TEMPORAL_ADDRESS: fronts.mutual.address,
  TEMPORAL_TLS_CLIENT_CERT_PATH: cluster.file(`${folder}.crt`, clients[name].cert),
  TEMPORAL_TLS_CLIENT_KEY_PATH: cluster.file(`${folder}.key`, clients[name].key),
});
const keyed = (more) => ({ ...trust, TEMPORAL_ADDRESS: fronts.keyed.address, ...more });
const haulout = (env, ...args) => cluster.launch([...args, '--json'], { env }).ended;
const polled = (front, test) =>
  eventually(() => front.calls.some((call) => call.method.startsWith('Poll') && test(call)));

test('the whole lifecycle runs over mutual TLS, while the certificate is renewed under the worker', async () => {
  const monitor = await newMonitor();
  const worker = await cluster.startWorker({ ...mutual('first', 'worker'), ...monitor.env });
  const expiry = async () => (await monitor.samples()).temporal_certificate_expiry_timestamp_seconds * 1000;
  const validTo = (name) => Date.parse(new X509Certificate(clients[name].cert).validTo);
  expect(await expiry()).toBe(validTo('first'));

  const fixture = await cluster.createFixture();
  const node = await fixture.addNode();
  await fixture.deployment('web');
  await fixture.addNode();
  const file = cluster.file('input.yaml', {
    work: ['manual'],
    burnIn: { checks: [{ job: { image: cluster.image, command: ['true'] } }] },
  });
  const maintain = haulout(mutual('renewed'), 'maintain', node, '--reason', 'kernel', '--file', file);
  await loggedBy(worker, 'The phase is working');

  cluster.file('worker.crt', clients.renewed.cert);
  await loggedBy(worker, 'TEMPORAL_TLS_CLIENT_KEY_PATH is not the key of the certificate');
  mutual('stranger', 'worker');
  await loggedBy(worker, 'keeps its earlier credentials for Temporal: Temporal at');
  expect((await monitor.get('/readyz')).status).toBe(200);
  mutual('renewed', 'worker');
  await loggedBy(worker, 'uses its new credentials');
  fronts.mutual.admits = ({ client }) => client === 'renewed';

  expect(await haulout(mutual('renewed'), 'work', 'done', node)).toMatchObject({ code: 0 });
  expect(await maintain).toMatchObject({
    code: 0,
    json: { phase: 'released', evicted: [{}], checks: [{ kind: 'ready' }, { kind: 'job', outcome: 'passed' }] },
  });
  await polled(fronts.mutual, ({ client }) => client === 'renewed');
  expect(await expiry()).toBe(validTo('renewed'));
  expect((await monitor.get('/readyz')).status).toBe(200);
});

test('a worker and a command send an API key with every call, and the worker takes up a new one', async () => {
  const worker = await cluster.startWorker(keyed({ TEMPORAL_API_KEY_PATH: cluster.file('key', `\ufeff${KEY}\r\n`) }));
  const node = await cluster.addNode();
  const held = await haulout(keyed({ TEMPORAL_API_KEY: KEY }), 'node', 'hold', node, '--reason', 'fan');
  expect(held).toMatchObject({ code: 0 });
  expect(fronts.keyed.calls.filter(({ key }) => key !== KEY)).toEqual([]);
  // Temporal Cloud routes by this header.
  const unrouted = fronts.keyed.calls.filter(({ namespace }) => namespace !== 'default');
  expect([...new Set(unrouted.map(({ method }) => method))]).toEqual(['GetSystemInfo']);

  fronts.keyed.admits = ({ key }) => key === KEY || key === 'new-s3cr3t';
  cluster.file('key', 'new-s3cr3t');
  await loggedBy(worker, 'uses its new credentials');
  fronts.keyed.admits = ({ key }) => key === 'new-s3cr3t';
  expect(await haulout(keyed({ TEMPORAL_API_KEY: 'new-s3cr3t' }), 'node', 'release', node)).toMatchObject({ code: 0 });
  expect(worker.output.stderr).not.toContain('s3cr3t');
});

test('a worker with probes waits for Temporal at its start, and stays alive when it goes away', async () => {
  const monitor = await newMonitor();
  const readiness = (status) => eventually(async () => (await monitor.get('/readyz')).status === status);
  fronts.mutual.cut();
  const starting = cluster.startWorker({ ...mutual('first'), ...monitor.env });
  await readiness(503);
  expect(await monitor.get('/healthz')).toEqual({ status: 200, text: 'worker: starting\n' });
  await fronts.mutual.restore();
  await starting;
  await readiness(200);

  fronts.mutual.cut();
  await readiness(503);
  expect((await monitor.get('/readyz')).text).toMatch(/temporal: (?!ok).*\nkubernetes: ok/);
  expect(await monitor.get('/healthz')).toEqual({ status: 200, text: 'worker: running\n' });
  await fronts.mutual.restore();
  await readiness(200);
  await cluster.execute('holdNode', { node: await cluster.addNode(), reason: 'fan' });
});

const without = (env, pattern) => Object.fromEntries(Object.entries(env).filter(([name]) => !pattern.test(name)));

/** Side by side, since each waits for the connection to time out. */
async function expectRefusals(type, cases) {
  const node = ['node', 'hold', 'any', '--reason', 'x'];
  const results = await pLimit(2).map(cases, ([env, , args = node]) => haulout(env, ...args));
  expect(results.map(({ code, json }) => ({ code, ...json?.error }))).toEqual(
    cases.map(([, message]) => ({ code: 1, type, message: expect.stringContaining(message) })),
  );
  expect(JSON.stringify(results)).not.toMatch(/s3cr3t|BEGIN/);
}

test('what the other side refuses, or cannot prove, is named', async () => {
  await expectRefusals('TemporalUnreachable', [
    [without(mutual('first'), /CLIENT/), 'TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH'],
    [mutual('stranger'), "may not trust the client certificate's authority", ['worker']],
    [mutual('expired'), 'The client certificate expired at'],
    [without(mutual('first'), /CA_CERT/), 'Set TEMPORAL_TLS_SERVER_CA_CERT_PATH'],
    [without(mutual('first'), /SERVER_NAME/), 'Set TEMPORAL_TLS_SERVER_NAME'],
    [{ ...trust, TEMPORAL_ADDRESS: fronts.expired.address }, 'has a certificate that has expired'],
    [{ TEMPORAL_ADDRESS: fronts.mutual.address }, 'set TEMPORAL_TLS=true'],
    [trust, 'does not speak TLS'],
    [keyed({ TEMPORAL_API_KEY: 'wrong-s3cr3t' }), 'Check TEMPORAL_API_KEY', ['worker']],
    [keyed(), 'Set TEMPORAL_API_KEY'],
  ]);
});

test('a certificate or key that cannot work is refused before any connection', async () => {
  const good = mutual('first');
  await expectRefusals('InvalidSettings', [
    [without(good, /CLIENT_KEY/), 'needs both a client certificate and its key'],
    [{ ...good, TEMPORAL_TLS_CLIENT_KEY_PATH: '/nowhere' }, 'TEMPORAL_TLS_CLIENT_KEY_PATH cannot be read'],
    [{ ...good, TEMPORAL_TLS_CLIENT_KEY_PATH: clients.first.key }, 'goes in TEMPORAL_TLS_CLIENT_KEY_DATA'],
    [{ ...good, TEMPORAL_TLS_CLIENT_KEY_PATH: good.TEMPORAL_TLS_CLIENT_CERT_PATH }, 'does not give a private key'],
    [{ ...good, TEMPORAL_TLS_SERVER_CA_CERT_PATH: good.TEMPORAL_TLS_CLIENT_KEY_PATH }, 'does not give a certificate'],
    [keyed({ TEMPORAL_API_KEY: `Bearer ${KEY}` }), 'the key alone'],
  ]);
  expect([...fronts.mutual.calls, ...fronts.keyed.calls]).toEqual([]);
});
