import { addNodes, startRollout, VERDICT } from '../support/fleet.js';
import { startReceiver } from '../support/receiver.js';
import { useWorld } from '../support/world.js';

const world = useWorld({ worker: false });
const budget = { maxUnavailable: '100%' };
const HOUR_MS = 3_600_000;
let receiver;

/** The worker's clock runs this many hours ahead. Temporal's and the cluster's do not. */
const setClock = (hours) => world.file('ahead', String(hours * HOUR_MS));

beforeAll(async () => {
  receiver = await startReceiver();
  setClock(0);
  const ahead = `Number(require('node:fs').readFileSync(${JSON.stringify(`${world.folder}/ahead`)}, 'utf8'))`;
  const clock = world.file('clock.cjs', `const { now } = Date; Date.now = () => now() + ${ahead};`);
  world.configure({ budget, notify: { receivers: { all: { url: { env: 'RECEIVER' } } } } });
  await world.startWorker({ NODE_OPTIONS: `--require ${clock}`, RECEIVER: `${receiver.url}/all` });
});
afterAll(() => receiver.close());

test('when the window closes, the node that is down finishes, and no other starts until it opens', async () => {
  const scene = await world.scene();
  const [first, second] = await addNodes(scene, 2);
  const timeZone = 'Asia/Kolkata';
  const format = new Intl.DateTimeFormat('en-GB', { timeZone, timeStyle: 'short' });
  const [start, end] = [-1, 1].map((hours) => format.format(Date.now() + hours * HOUR_MS));
  const rollout = await startRollout(world, scene, {
    burnIn: VERDICT,
    rollout: { windows: [{ start, end, timeZone }] },
  });
  await (await rollout.child(first)).inPhase('burning-in');

  setClock(2);
  await rollout.judge(first);
  expect((await rollout.blockedBy('WindowClosed')).message).toMatch(/no window is open until 20\S+Z/);
  expect([(await world.gate(first)).held, (await world.gate(second)).held]).toEqual([false, false]);

  setClock(24);
  await rollout.judge(second);
  expect((await rollout.result()).counts.done).toBe(2);
  await receiver.heard('/all', { title: `The rollout ${rollout.workflowId} ended: done` });
  expect(receiver.bodies('/all').filter(({ event }) => event === 'ended')).toHaveLength(1);
});

test('receivers hear of a blocked node, a pause and a failed end', async () => {
  setClock(0);
  const scene = await world.scene();
  const [blocked, canary, last] = await addNodes(scene, 3);
  await scene.barePod('lone', { nodeName: blocked });
  await world.meddle('cordon', canary, last);
  const rollout = await startRollout(world, scene, { burnIn: VERDICT, rollout: { skipBlockedAfter: '2s' } });
  const heard = (title) => receiver.heard('/all', { title: `The rollout ${rollout.workflowId} ${title}` });
  expect(JSON.stringify(await heard('is blocked: Unmanaged'))).toContain(blocked);
  await rollout.judge(canary, false);
  expect(JSON.stringify(await heard('is paused'))).toContain(`haulout rollout resume ${rollout.workflowId}`);
  await rollout.signal('resume');
  await rollout.judge(last);
  expect(await heard('failed: RolloutFailed')).toMatchObject({ event: 'failed' });
});
