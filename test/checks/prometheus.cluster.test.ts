import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { ensurePrograms } from '../../infra/programs/index.js';
import { freePort, listen } from '../../infra/temporal/ports.js';
import { useCluster } from '../support/cluster.js';
import { launch } from '../support/command.js';
import { eventually } from '../support/eventually.js';
import { addNodes, startRollout, VERDICT } from '../support/fleet.js';

const cluster = useCluster();
const SECRET = 'a-secret';
const health = new Map();
let prometheus, url;

const exporter = createServer((_, response) => {
  response.setHeader('content-type', 'text/plain; version=0.0.4');
  response.end([...health].map(([node, value]) => `health{node="${node}"} ${value}\n`).join(''));
});

/** Stands in for the authenticating proxy that many sites have in front of Prometheus. */
const front = https.createServer(async (request, response) => {
  const known = [`Bearer ${SECRET}`, `Basic ${btoa(`ann:${SECRET}`)}`];
  if (!known.includes(request.headers.authorization)) return response.writeHead(401).end();
  const headers = { 'content-type': request.headers['content-type'] };
  const answer = await fetch(url + request.url, { method: 'POST', headers, body: request, duplex: 'half' });
  response.writeHead(answer.status).end(await answer.text());
});

beforeAll(async () => {
  const { certFile, keyFile } = cluster.sandbox.tls;
  front.setSecureContext({ cert: readFileSync(certFile), key: readFileSync(keyFile) });
  await listen(front);
  const scrape = {
    job_name: 'nodes',
    scrape_interval: '200ms',
    static_configs: [{ targets: [`127.0.0.1:${await listen(exporter)}`] }],
  };
  const global = { evaluation_interval: '200ms' };
  const alerts = [
    // On a busy machine a scrape times out now and then, which leaves a gap.
    { alert: 'Unhealthy', expr: 'last_over_time(health[1m]) == 0' },
    { alert: 'Watchdog', expr: 'health' },
  ];
  const rules = cluster.file('rules.yaml', { groups: [{ name: 'nodes', rules: alerts }] });
  const address = `127.0.0.1:${await freePort()}`;
  prometheus = launch((await ensurePrograms(['prometheus'])).prometheus, [
    `--config.file=${cluster.file('prometheus.yaml', { global, rule_files: [rules], scrape_configs: [scrape] })}`,
    `--storage.tsdb.path=${join(cluster.folder, 'tsdb')}`,
    `--web.listen-address=${address}`,
  ]);
  url = `http://${address}`;
  await eventually(async () => (await (await fetch(`${url}/api/v1/query?query=up`)).json()).data.result.length > 0);
}, 600_000);

beforeEach(() => cluster.configure({ prometheus: { url } }));

afterAll(async () => {
  for (const server of [exporter, front]) server.close().closeAllConnections();
  prometheus?.child.kill('SIGKILL');
  await prometheus?.ended;
});

const query = 'last_over_time(health{node="{{node}}"}[1m]) == 0';
const burnIn = (node, check) =>
  cluster.start('maintainNode', {
    node,
    reason: 'fan',
    burnIn: { checks: [{ prometheus: { interval: '100ms', ...check } }] },
  });

test('a query must hold for its whole period, and no data does not hold', async () => {
  const node = await cluster.addNode();
  const run = await burnIn(node, { query, for: '4s' });
  expect((await run.blockedBy('QueryNotHolding')).message).toBe('it gives no data');
  health.set(node, 0);
  await run.when(({ blockers }) => blockers.length === 0);
  health.set(node, 1);
  await run.blockedBy('QueryNotHolding');
  const mended = Date.now();
  health.set(node, 0);
  const check = (await run.result()).checks.at(-1);
  expect(check.evidence.series).toMatchObject([{ labels: { node }, value: '0' }]);
  expect(Date.parse(check.endedAt) - mended).toBeGreaterThanOrEqual(4000);
});

test.each([
  ['absent_metric == 0', 'failed', 'no data'],
  ['vector(1) == bool 0', 'failed', 'it gives 0'],
  ['up[1m]', 'not-exercised', 'matrix'],
  ['up{', 'not-exercised', 'parse error'],
])('%s is no pass', async (text, outcome, cause) => {
  const node = await cluster.addNode();
  const { type, record } = await (await burnIn(node, { query: text, timeout: '0s' })).failure();
  expect([type, (await cluster.gate(node)).held]).toEqual(['BurnInFailed', true]);
  expect(record.checks.at(-1)).toMatchObject({ outcome, message: expect.stringContaining(cause) });
});

test.each([
  ['tokenFile', {}],
  ['passwordFile', { username: 'ann' }],
])('over TLS, a %s is read at each query, and its content stays out of the history', async (setting, more) => {
  const server = { url: `https://127.0.0.1:${front.address().port}/`, caFile: cluster.sandbox.tls.certFile };
  cluster.configure({ prometheus: { ...server, ...more, [setting]: cluster.file('secret', 'old') } });
  const run = await burnIn(await cluster.addNode(), { query: 'up{job=~"nodes|a&b+c"} + 1 == 2' });
  expect((await run.blockedBy('QueryNotHolding')).message).toContain('401');
  cluster.file('secret', `${SECRET}\n`);
  expect((await run.result()).phase).toBe('released');
  const history = JSON.stringify(await run.fetchHistory(), (key, value) =>
    key === 'data' && typeof value === 'string' ? atob(value) : value,
  );
  expect(history).toContain(setting);
  expect(history).not.toContain(SECRET);
});

test('a check that fails after the release fails the run, which says that the node is in service', async () => {
  const node = await cluster.addNode();
  const afterRelease = [{ prometheus: { query, timeout: '0s' } }];
  const failure = await (
    await cluster.start('maintainNode', { node, reason: 'fan', burnIn: { checks: ['ready'] }, afterRelease })
  ).failure();
  expect(failure).toMatchObject({ type: 'AfterReleaseFailed', message: expect.stringContaining('it is in service') });
  expect(await cluster.gate(node)).toMatchObject({ held: false, lock: null });
});

describe('a rollout', () => {
  const budget = { maxUnavailable: '100%' };

  test('is held back by an alert that starts firing while a node is pending', async () => {
    cluster.configure({ prometheus: { url }, budget });
    const fixture = await cluster.createFixture();
    const [first, second] = await addNodes(fixture, 2);
    health.set(fixture.pool, 1);
    const alerts = { match: { node: fixture.pool }, ignore: ['"} or vector(1) #\\'] };
    const rollout = await startRollout(cluster, fixture, { burnIn: VERDICT, rollout: { alerts } });
    await rollout.child(first);
    health.set(fixture.pool, 0);
    const firing = new URLSearchParams({ query: `ALERTS{alertname="Unhealthy",node="${fixture.pool}"}` });
    await eventually(async () => (await (await fetch(`${url}/api/v1/query?${firing}`)).json()).data.result[0]);
    await rollout.sendVerdict(first);

    await rollout.blockedBy('AlertFiring');
    expect((await rollout.status()).blockers).toMatchObject([{ object: 'Unhealthy' }]);
    expect((await cluster.gate(second)).held).toBe(false);
    health.set(fixture.pool, 1);
    await rollout.sendVerdict(second);
    expect((await rollout.result()).counts.done).toBe(2);
  });

  test('is held back by a Prometheus that does not answer', async () => {
    cluster.configure({ prometheus: { url: `http://127.0.0.1:${await freePort()}` }, budget });
    const fixture = await cluster.createFixture();
    await addNodes(fixture, 1);
    const rollout = await startRollout(cluster, fixture, { rollout: { alerts: null } });
    expect((await rollout.blockedBy('PrometheusSilent')).message).toContain('ECONNREFUSED');
    await rollout.signal('stop');
    expect(await rollout.result()).toMatchObject({ phase: 'stopped', counts: { pending: 1 } });
  });
});
