import { NODES } from '../../activities/clients/kubernetes/resources.js';
import { PREFIX, useCluster } from '../support/cluster.js';
import { NO_TEMPORAL } from '../support/command.js';

const cluster = useCluster();
const KEY = `${PREFIX}/unverified`;

describe.each([
  ['through Temporal', [], {}],
  ['with --direct and Temporal down', ['--direct'], NO_TEMPORAL],
])('%s', (_, flags, env) => {
  const node = (...args) => cluster.launch(['node', ...args, ...flags, '--json'], { env }).ended;

  test('a hold is placed, replaced and released, and other taints and a cordon stay', async () => {
    const other = { key: 'dedicated', value: 'db', effect: 'NoSchedule' };
    const name = await cluster.addNode({
      annotations: { [`${PREFIX}/verified`]: 'old@2020-01-01T00:00:00.000000000Z' },
      spec: { taints: [other, { key: KEY, value: 'x', effect: 'PreferNoSchedule' }] },
    });

    const first = await node('hold', name, '--reason', 'ask ops@example.test');
    expect(first).toMatchObject({ code: 0, json: { hold: { by: 'tester' }, replaced: null } });
    expect(first.json.message).toMatch(/Running pods stay.*tolerate.*\nNext: /);
    expect(await cluster.gate(name)).toMatchObject({
      taints: [{ effect: 'PreferNoSchedule' }, { key: KEY, value: 'true', effect: 'NoSchedule' }],
      hold: {
        stamp: expect.stringMatching(/^tester@\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z$/),
        reason: 'ask ops@example.test',
      },
      verified: null,
    });

    const second = await node('hold', name, '--reason', 'fan', '--by', 'bob@example.test');
    expect(second.json).toMatchObject({ hold: { by: 'bob@example.test' }, replaced: first.json.hold });

    await cluster.kubectlOrThrow('cordon', name);
    expect((await node('release', name)).json).toMatchObject({ taintRemoved: true, cordoned: true });
    expect(await cluster.gate(name)).toMatchObject({
      held: false,
      hold: null,
      cordoned: true,
      verified: expect.stringMatching(/^tester@/),
    });
    expect((await cluster.node(name)).spec.taints).toContainEqual(other);
  });

  test('a node that is not held is refused, unless forced', async () => {
    const name = await cluster.addNode();
    expect(await node('release', name)).toMatchObject({ code: 1, json: { error: { type: 'NotHeld' } } });
    expect((await cluster.gate(name)).verified).toBeNull();
    expect((await node('release', name, '--force')).json).toMatchObject({ taintRemoved: false, cordoned: false });
    expect((await cluster.gate(name)).verified).toMatch(/^tester@/);
  });

  test('a release that meets a new hold leaves it', async () => {
    const name = await cluster.addNode();
    await node('hold', name, '--reason', 'first');
    void cluster.proxy.next(
      ({ method }) => method === 'PATCH',
      async (_, { pass }) => {
        await cluster.api.patch(
          NODES,
          { name },
          { metadata: { annotations: { [`${PREFIX}/held-reason`]: 'second' } } },
        );
        await pass();
      },
    );
    expect((await node('release', name)).json.error).toMatchObject({
      type: 'HeldMeanwhile',
      message: expect.stringContaining('second'),
    });
    expect(await cluster.gate(name)).toMatchObject({ held: true, hold: { reason: 'second' } });
  });

  test('a hold whose reply is lost does not undo the release that followed it', async () => {
    const name = await cluster.addNode();
    void cluster.proxy.next(
      ({ method }) => method === 'PATCH',
      async (_, { forward, drop }) => {
        await forward();
        await cluster.launch(['node', 'release', name, '--direct'], { env: cluster.sandbox.env }).ended;
        drop();
      },
    );
    expect((await node('hold', name, '--reason', 'brief')).json.message).toContain('lifted or replaced');
    expect((await cluster.gate(name)).held).toBe(false);
  });

  test('a release whose reply is lost still says that it removed the taint', async () => {
    const name = await cluster.addNode({ spec: { taints: [{ key: KEY, effect: 'NoSchedule' }] } });
    const lost = cluster.proxy.next(
      ({ method }) => method === 'PATCH',
      (_, { forward, drop }) => forward().finally(drop),
    );
    expect((await node('release', name)).json).toMatchObject({ taintRemoved: true });
    expect(await lost).toBe(200);
  });
});

test("the gate's prefix is a setting", async () => {
  const name = await cluster.addNode();
  cluster.configure({ gate: { prefix: 'example.test' } });
  await cluster.execute('holdNode', { node: name, reason: 'x' }).finally(() => cluster.configure({}));
  const { spec, metadata } = await cluster.node(name);
  expect(spec.taints).toEqual([{ key: 'example.test/unverified', value: 'true', effect: 'NoSchedule' }]);
  expect(metadata.annotations['example.test/held']).toMatch(/^temporal@/);
});
