import { NODES } from '../../activities/clients/kubernetes/resources.js';
import { NO_TEMPORAL } from '../support/command.js';
import { PREFIX, useWorld } from '../support/world.js';

const world = useWorld();
const KEY = `${PREFIX}/unverified`;

describe.each([
  ['through Temporal', [], {}],
  ['with --direct and Temporal down', ['--direct'], NO_TEMPORAL],
])('%s', (_, flags, env) => {
  const node = (...args) => world.launch(['node', ...args, ...flags, '--json'], { env }).ended;

  test('a hold is placed, replaced and released, and other taints and a cordon stay', async () => {
    const other = { key: 'dedicated', value: 'db', effect: 'NoSchedule' };
    const name = await world.addNode({
      annotations: { [`${PREFIX}/verified`]: 'old@2020-01-01T00:00:00.000000000Z' },
      spec: { taints: [other, { key: KEY, value: 'x', effect: 'PreferNoSchedule' }] },
    });

    const first = await node('hold', name, '--reason', 'ask ops@example.test');
    expect(first).toMatchObject({ code: 0, json: { hold: { by: 'tester' }, replaced: null } });
    expect(first.json.message).toMatch(/Running pods stay.*tolerate.*\nNext: /);
    expect(await world.gate(name)).toMatchObject({
      taints: [{ effect: 'PreferNoSchedule' }, { key: KEY, value: 'true', effect: 'NoSchedule' }],
      hold: {
        stamp: expect.stringMatching(/^tester@\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z$/),
        reason: 'ask ops@example.test',
      },
      verified: null,
    });

    const second = await node('hold', name, '--reason', 'fan', '--by', 'bob@example.test');
    expect(second.json).toMatchObject({ hold: { by: 'bob@example.test' }, replaced: first.json.hold });

    await world.meddle('cordon', name);
    expect((await node('release', name)).json).toMatchObject({ taintRemoved: true, cordoned: true });
    expect(await world.gate(name)).toMatchObject({
      held: false,
      hold: null,
      cordoned: true,
      verified: expect.stringMatching(/^tester@/),
    });
    expect((await world.node(name)).spec.taints).toContainEqual(other);
  });

  test('a node that is not held is refused, unless forced', async () => {
    const name = await world.addNode();
    expect(await node('release', name)).toMatchObject({ code: 1, json: { error: { type: 'NotHeld' } } });
    expect((await world.gate(name)).verified).toBeNull();
    expect((await node('release', name, '--force')).json).toMatchObject({ taintRemoved: false, cordoned: false });
    expect((await world.gate(name)).verified).toMatch(/^tester@/);
  });

  test('a release that meets a new hold leaves it', async () => {
    const name = await world.addNode();
    await node('hold', name, '--reason', 'first');
    void world.proxy.next(
      ({ method }) => method === 'PATCH',
      async (_, { pass }) => {
        await world.api.patch(NODES, { name }, { metadata: { annotations: { [`${PREFIX}/held-reason`]: 'second' } } });
        await pass();
      },
    );
    expect((await node('release', name)).json.error).toMatchObject({
      type: 'HeldMeanwhile',
      message: expect.stringContaining('second'),
    });
    expect(await world.gate(name)).toMatchObject({ held: true, hold: { reason: 'second' } });
  });

  test('a hold whose reply is lost does not undo the release that followed it', async () => {
    const name = await world.addNode();
    void world.proxy.next(
      ({ method }) => method === 'PATCH',
      async (_, { forward, drop }) => {
        await forward();
        await world.launch(['node', 'release', name, '--direct'], { env: world.sandbox.env }).ended;
        drop();
      },
    );
    expect((await node('hold', name, '--reason', 'brief')).json.message).toContain('lifted or replaced');
    expect((await world.gate(name)).held).toBe(false);
  });

  test('a release whose reply is lost still says that it removed the taint', async () => {
    const name = await world.addNode({ spec: { taints: [{ key: KEY, effect: 'NoSchedule' }] } });
    const lost = world.proxy.next(
      ({ method }) => method === 'PATCH',
      (_, { forward, drop }) => forward().finally(drop),
    );
    expect((await node('release', name)).json).toMatchObject({ taintRemoved: true });
    expect(await lost).toBe(200);
  });
});

test("the gate's prefix is a setting", async () => {
  const name = await world.addNode();
  world.configure({ gate: { prefix: 'example.test' } });
  await world.execute('holdNode', { node: name, reason: 'x' }).finally(() => world.configure({}));
  const { spec, metadata } = await world.node(name);
  expect(spec.taints).toEqual([{ key: 'example.test/unverified', value: 'true', effect: 'NoSchedule' }]);
  expect(metadata.annotations['example.test/held']).toMatch(/^temporal@/);
});

test('input that skipped the CLI is refused by the workflow, with nothing changed', async () => {
  const node = await world.addNode();
  const before = world.proxy.requests.length;
  for (const [workflow, input, type, ...parts] of [
    ['maintainNode', undefined, 'InvalidInput', 'node: is required', 'reason: is required'],
    ['maintainNode', node, 'InvalidInput', 'must be an object'],
    ['holdNode', { node: '', reason: ' \t' }, 'InvalidInput', 'node: must not be blank', 'reason: must not be blank'],
    ['holdNode', { node, reason: 'x', by: 'ann lee' }, 'InvalidInput', 'by: must have no whitespace'],
    [
      'maintainNode',
      { node, reason: 'x', burnin: {}, drain: { timeout: '5 parsecs' } },
      'InvalidInput',
      '"burnIn"?',
      'drain.timeout',
    ],
    ['maintainNode', { node, reason: 'x', burnIn: { checks: [] } }, 'InvalidInput', 'at least one check'],
    ['maintainNode', { node, reason: 'x', profile: 'absent' }, 'InvalidInput', 'no profile "absent"'],
    ['drainNode', { node: 'no-such-node' }, 'NodeNotFound', 'no-such-node'],
    ['releaseNode', { node: 'no-such-node' }, 'NodeNotFound'],
    ['drainNode', { node, cluster: 'another-uid' }, 'WrongCluster', 'another-uid'],
  ]) {
    const failure = await (await world.start(workflow, input)).failure();
    expect([input, failure.type]).toEqual([input, type]);
    for (const part of parts) expect(failure.message).toContain(part);
  }
  expect(world.proxy.requests.slice(before).filter(({ method }) => method !== 'GET')).toEqual([]);
});
