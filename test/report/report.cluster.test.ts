import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { NODES } from '../../activities/clients/kubernetes/resources.js';
import { useCluster } from '../support/cluster.js';
import { MARKUP } from '../support/records.js';

const cluster = useCluster();

const report = async (name, env) => (await cluster.launch(['report', name, '--json'], { env }).ended).json;

async function burningIn(input, options) {
  const node = input?.node ?? (await cluster.addNode());
  const run = await cluster.start('maintainNode', { node, reason: 'new DIMM', by: 'ann', ...input }, options);
  await run.when(({ waiting }) => waiting.some(({ send }) => send?.signal === 'burnInCompleted'));
  return { node, run };
}

/** Temporal takes a minute to delete a run, so this has the Node name one that it lacks instead. Gives that ID. */
async function forget(node, { workflowId }) {
  const gone = `gone-${workflowId}`;
  const entries = Object.entries((await cluster.node(node)).metadata.annotations);
  const annotations = Object.fromEntries(entries.map(([key, value]) => [key, value.replaceAll(workflowId, gone)]));
  await cluster.api.patch(NODES, { name: node }, { metadata: { annotations } });
  return gone;
}

test('a run is reported while it goes, once it has ended, and after Temporal has forgotten it', async () => {
  const { node, run } = await burningIn({ reason: MARKUP });
  expect((await cluster.haulout('report', node)).stdout).toMatch(/Waiting\n +the verdict/);
  await run.signal('burnInCompleted', { passed: true, by: 'bob' });
  const record = await run.result();

  const file = join(cluster.folder, 'report.html');
  expect((await cluster.haulout('report', run.workflowId, '--html', file, '--json')).json).toEqual(record);
  expect(readFileSync(file, 'utf8')).toContain('bob said that it passed');

  const writes = cluster.proxy.requests.filter(({ method, path }) => method === 'PATCH' && path.endsWith(node));
  expect(writes.at(-1).body.metadata.annotations).toMatchObject({
    'haulout/run': null,
    'haulout/digest': expect.any(String),
  });

  const gone = await forget(node, run);
  const digest = { workflowId: gone, by: 'ann', reason: MARKUP, phase: 'released' };
  const [byNode, byRun, status] = await Promise.all([
    cluster.haulout('report', node, '--html', file),
    report(gone),
    cluster.haulout('node', 'status', node),
  ]);
  expect(byNode.stdout).toMatch(/^This is the digest .* past Temporal's retention[^]*signal +passed/);
  expect(readFileSync(file, 'utf8')).toContain('burning-in');
  expect(byRun).toMatchObject({ digest: true, node, ...digest });
  expect(byRun.phases.map(({ phase }) => phase)).toEqual(record.phases.map(({ phase }) => phase));
  expect(status.stdout).toContain(`${gone}, by ann (${MARKUP}), ended as released`);
});

test('a failed run keeps its record, and a terminated one does not pass for it', async () => {
  const { node, run } = await burningIn();
  await run.signal('burnInCompleted', { passed: false, note: 'ECC errors' });
  const { record } = await run.failure();
  expect(await report(node)).toEqual(record);

  const later = (await burningIn({ node })).run;
  await later.terminate();
  const terminated = await report(node);
  expect(terminated).toMatchObject({ workflowId: later.workflowId, error: { type: 'Terminated' } });
  expect(terminated.phases.at(-1)).toMatchObject({ phase: 'burning-in', endedAt: expect.any(String) });

  const gone = await forget(node, later);
  expect(await report(node)).toMatchObject({
    digest: true,
    workflowId: run.workflowId,
    phase: 'failed',
    error: { type: 'BurnInFailed' },
    why: expect.stringContaining(`A later run, ${gone}, has left none.`),
  });
});

test("a node's name means its last run, even where an earlier run has that name as its ID", async () => {
  const node = await cluster.addNode();
  await (await cluster.start('drainNode', { node }, { workflowId: node })).result();
  const { run } = await burningIn({ node });
  await run.cancel();
  await run.failure();
  expect(await report(node)).toMatchObject({ workflowId: run.workflowId, phase: 'cancelled' });
});

test('the digest is there with Temporal down', async () => {
  const node = await cluster.addNode();
  await cluster.execute('drainNode', { node });
  const dead = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(dead, 'listening');
  const json = await report(node, { TEMPORAL_ADDRESS: `127.0.0.1:${dead.address().port}` }).finally(() => dead.close());
  expect(json).toMatchObject({ digest: true, phase: 'drained', why: expect.stringContaining('Temporal at 127.0.0.1') });
});

test('what has no record is refused in words', async () => {
  const node = await cluster.addNode();
  const check = await cluster.start('checkWorker');
  await check.result();
  const refusals = await Promise.all(
    [node, 'no-such-node', 'No such run', check.workflowId].map((name) => report(name)),
  );
  expect(refusals.map(({ error }) => error.type)).toEqual(['NoRun', 'NodeNotFound', 'NoRun', 'NoRecord']);
});
