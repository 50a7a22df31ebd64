import { eventually } from '../../../support/eventually.js';
import { addNodes, startRollout, VERDICT } from '../../../support/fleet.js';
import { startReceiver } from '../../../support/receiver.js';
import type { Recorder } from '../recorder.js';

export function notices({ cluster, scenario, midRun, waitsFor, blockedBy }: Recorder): void {
  const withReceiver = (title, body) =>
    scenario(title, async () => {
      const receiver = await startReceiver();
      const notify = { receivers: { hook: { url: { file: cluster.file('hook', `${receiver.url}/hook`) } } } };
      cluster.configure({ notify, budget: { maxUnavailable: '100%' } });
      await body(receiver).finally(receiver.close);
    });
  const firstNoticeOf = (run) =>
    eventually(async () => {
      const { events } = await run.fetchHistory();
      const [child] = events.flatMap((event) => event.childWorkflowExecutionStartedEventAttributes ?? []);
      return cluster.run(child.workflowExecution.workflowId);
    });

  withReceiver(
    'a run notifies that it is blocked, waits and ends, to a receiver that is down at first',
    async (receiver) => {
      const fixture = await cluster.createFixture();
      const node = await fixture.addNode();
      await fixture.barePod('lone');
      receiver.answer = () => 503;
      const run = await cluster.start('maintainNode', { node, reason: 'fan' });
      const { object: pod } = await blockedBy(run, 'Unmanaged');
      await eventually(() => receiver.requests.length > 0);
      const notice = await firstNoticeOf(run);
      await midRun(notice, 'for its receiver');
      receiver.answer = () => 200;
      await notice.result();
      await run.executeUpdate('allow', { args: [{ pod, blocker: 'Unmanaged' }] });
      await waitsFor(run, 'the verdict');
      await run.signal('burnInCompleted', { passed: false });
      await receiver.waitFor('/hook', { event: 'waiting' });
      await run.failure();
      await cluster.execute('releaseNode', { node });
      await (await cluster.start('sendNotice', { unknown: true })).failure();
    },
  );

  withReceiver('a rollout notifies that it has paused and ended', async () => {
    const fixture = await cluster.createFixture();
    const [canary] = await addNodes(fixture, 2);
    const rollout = await startRollout(cluster, fixture, { burnIn: VERDICT });
    await rollout.sendVerdict(canary, false);
    await rollout.inPhase('paused');
    await midRun(rollout, 'paused');
    await rollout.signal('stop');
    await rollout.result();
  });
}
