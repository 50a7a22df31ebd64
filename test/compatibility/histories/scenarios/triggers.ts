import { gateTaint } from '../../../../core/gate/hold.js';
import { eventually } from '../../../support/eventually.js';
import { useTriggers } from '../../../support/triggers.js';
import { PREFIX } from '../../../support/world.js';
import type { Recorder } from '../recorder.js';

const gpu = { when: { condition: { type: 'GpuBad', for: '0s' } }, profile: 'slow', coolDown: '0s' };

export function triggers({ world, scenario, midRun }: Recorder): void {
  const kit = useTriggers(world);
  const parentOf = async (run) => (await run.describe()).parentExecution;
  const breakNode = (node, minutes) =>
    kit.setCondition(node, 'GpuBad', 'True', new Date(Date.now() + minutes * 60_000));

  scenario('triggers answer a join, a missing taint, a fault, and a fault too many', async () => {
    const rules = { gpu, join: { when: 'join', profile: 'quick' }, bare: { when: 'missingTaint' } };
    const scene = await kit.arm(rules, { attempts: { max: 1 } });
    const joined = await scene.addNode({ spec: { taints: [gateTaint(PREFIX)] } });
    const node = await scene.addNode();
    await (await kit.runOn(joined)).result();
    await kit.told(node, 'TaintMissing');

    await breakNode(node, -2);
    const run = await kit.runOn(node);
    await run.inPhase('burning-in');
    await midRun(await parentOf(run), 'for its run');
    await kit.setCondition(node, 'GpuBad', 'False');
    await run.signal('burnInCompleted', { passed: true });
    await run.result();
    await breakNode(node, -1);
    await kit.told(node, 'AttemptsExhausted');
  });

  scenario('the circuit breaker opens, continues as new, and is reset', async () => {
    const scene = await kit.arm({ gpu }, { breaker: { maxFaulty: 1 } });
    const nodes = [await scene.addNode(), await scene.addNode()];
    await breakNode(nodes[0], 60);
    await breakNode(nodes[1], -1);
    await kit.told(nodes[1], 'BreakerOpened');
    const breaker = world.temporal.workflow.getHandle(`keepBreaker-${world.taskQueue}`);
    const { workflowId, runId } = await breaker.describe();
    await midRun({ workflowId, runId }, 'open');
    world.configure({});
    while ((await breaker.describe()).runId === runId) await breaker.executeUpdate('reset');
  });

  scenario('a Schedule takes a turn, and skips one', async () => {
    const schedule = { cron: '0 2 29 2 *', timeZone: 'UTC' };
    const node = await (await kit.arm({ leap: { when: { schedule }, profile: 'slow' } })).addNode();
    const handle = world.temporal.schedule.getHandle(`haulout-${world.taskQueue}-leap`);
    await eventually(() => handle.describe());
    await handle.trigger('SKIP');
    const { workflowId } = JSON.parse(await eventually(async () => (await world.gate(node)).lock));
    const run = world.run(workflowId);
    await run.inPhase('burning-in');
    const [{ workflow: turn }] = (await handle.describe()).info.runningActions;
    await midRun({ workflowId: turn.workflowId, runId: turn.firstExecutionRunId }, 'for its rollout');
    await run.signal('burnInCompleted', { passed: true });
    await world.run(turn.workflowId).result();
    await world.execute('scheduledRollout', { trigger: 'gone' });
  });
}
