import { eventually } from '../../../support/eventually.js';
import { addNodes, startRollout, VERDICT } from '../../../support/fleet.js';
import { startReceiver } from '../../../support/receiver.js';
import type { Recorder } from '../recorder.js';

export function notices({ world, scenario, midRun, waitsFor, blockedBy }: Recorder): void {
  const told = (title, play) =>
    scenario(title, async () => {
      const receiver = await startReceiver();
      const notify = { receivers: { hook: { url: { file: world.file('hook', `${receiver.url}/hook`) } } } };
      world.configure({ notify, budget: { maxUnavailable: '100%' } });
      await play(receiver).finally(receiver.close);
    });
  const firstNoticeOf = (run) =>
    eventually(async () => {
      const { events } = await run.fetchHistory();
      const [child] = events.flatMap((event) => event.childWorkflowExecutionStartedEventAttributes ?? []);
      return world.run(child.workflowExecution.workflowId);
    });

  told('a run tells that it is blocked, waits and ends, to a receiver that is down at first', async (receiver) => {
    const scene = await world.scene();
    const node = await scene.addNode();
    await scene.barePod('lone');
    receiver.answer = () => 503;
    const run = await world.start('maintainNode', { node, reason: 'fan' });
    const { object: pod } = await blockedBy(run, 'Unmanaged');
    await eventually(() => receiver.requests.length > 0);
    const notice = await firstNoticeOf(run);
    await midRun(notice, 'for its receiver');
    receiver.answer = () => 200;
    await notice.result();
    await run.executeUpdate('allow', { args: [{ pod, blocker: 'Unmanaged' }] });
    await waitsFor(run, 'the verdict');
    await run.signal('burnInCompleted', { passed: false });
    await receiver.heard('/hook', { event: 'waiting' });
    await run.failure();
    await world.execute('releaseNode', { node });
    await (await world.start('sendNotice', { unknown: true })).failure();
  });

  told('a rollout tells that it has paused and ended', async () => {
    const scene = await world.scene();
    const [canary] = await addNodes(scene, 2);
    const rollout = await startRollout(world, scene, { burnIn: VERDICT });
    await rollout.judge(canary, false);
    await rollout.inPhase('paused');
    await midRun(rollout, 'paused');
    await rollout.signal('stop');
    await rollout.result();
  });
}
