import { setTimeout as sleep } from 'node:timers/promises';
import { useWorld } from '../support/world.js';
import { report } from './figures.js';

const world = useWorld({ sandbox: { nodes: 1, simulated: true } });
const BLOCKED_MINUTES = 10;

test('pods on other nodes', async () => {
  async function requestsOfDrain() {
    const scene = await world.scene();
    const node = await scene.addNode();
    await scene.deployment('web', 10);
    await scene.addNode();
    const before = world.proxy.requests.length;
    expect((await world.execute('drainNode', { node })).evicted).toHaveLength(10);
    const requests = world.proxy.requests.slice(before).filter(({ query }) => !query.watch);
    const forRoom = requests.filter(({ query }) => query.fieldSelector?.startsWith('spec.nodeName!='));
    return { forRoom: forRoom.length, other: requests.length - forRoom.length };
  }
  const alone = await requestsOfDrain();
  const crowd = await world.scene();
  await Promise.all(Array.from({ length: 12 }, () => crowd.addNode()));
  for (let part = 0; part < 4; part++) await crowd.deployment(`crowd-${part}`, 300);
  const crowded = await requestsOfDrain();
  for (const [name, { other, forRoom }] of Object.entries({ no: alone, '1,200': crowded })) {
    report(`Draining 10 pods with ${name} pods elsewhere: API requests`, other, `+ ${forRoom} for room`);
  }
});

test('a blocked drain', async () => {
  const scene = await world.scene();
  const node = await scene.addNode();
  await scene.deployment('web', 2);
  await scene.budget('web', 'web', { minAvailable: 2 });
  await scene.addNode();
  const run = await world.start('drainNode', { node });
  await run.inPhase('draining');
  await run.blockedBy('DisruptionBudget');
  const requests = world.proxy.requests.length;
  const events = (await run.describe()).historyLength;
  // The time that passes is the thing measured.
  await sleep(BLOCKED_MINUTES * 60_000);
  expect((await run.status()).blockers).toHaveLength(2);
  report(`A drain blocked for ${BLOCKED_MINUTES} minutes: API requests`, world.proxy.requests.length - requests, '');
  report(
    `A drain blocked for ${BLOCKED_MINUTES} minutes: history events`,
    (await run.describe()).historyLength - events,
    '',
  );
});
