import { isReady } from '../../core/base/kubernetes/objects.js';
import { nodePatch } from '../../infra/sandbox/simulated/node-status.js';
import { killedStatus, runningStatus } from '../../infra/sandbox/simulated/pod-status.js';

const started = Date.parse('2030-01-01T00:00:00.250Z');

describe('a simulated pod', () => {
  const podWith = (restartPolicy, commands, annotations = {}) => ({
    metadata: { annotations },
    spec: { restartPolicy, containers: commands.map((command, index) => ({ name: `c${index}`, command })) },
  });
  const after = (ms, pod) => runningStatus(pod, { started, now: started + ms }, '10.208.0.1');

  test('turns Ready to the millisecond, and is written only when it changes', () => {
    const pod = podWith('Always', [['false']], { 'haulout/simulated-ready-after': '1.5' });
    const { status, changesAt } = after(0, pod);
    expect([status.phase, isReady({ status }), changesAt]).toEqual(['Running', false, started + 1500]);
    expect(after(1499, { ...pod, status }).status).toBeUndefined();
    expect(isReady(after(1500, { ...pod, status }))).toBe(true);
  });

  test('ends with its last container, and fails if any did', () => {
    const pod = podWith('Never', [['false'], ['sleep', '2']]);
    expect(after(0, pod)).toMatchObject({ status: { phase: 'Running' }, changesAt: started + 2000 });
    expect(after(2000, pod)).toMatchObject({ status: { phase: 'Failed' }, changesAt: Infinity });
  });

  test('counts restarts under OnFailure, so that its Job can give up', () => {
    const { status } = after(10_000, podWith('OnFailure', [['false']]));
    expect(status).toMatchObject({
      phase: 'Running',
      containerStatuses: [{ restartCount: 2, lastState: { terminated: { exitCode: 1 } } }],
    });
  });

  test("waits for its readiness gates, and keeps others' conditions", () => {
    const { metadata, spec } = podWith('Always', [[]]);
    const gated = { metadata, spec: { ...spec, readinessGates: [{ conditionType: 'balanced' }] } };
    const gate = { type: 'balanced', status: 'True' };
    const opened = after(0, { ...gated, status: { conditions: [gate] } });
    expect([isReady(after(0, gated)), isReady(opened)]).toEqual([false, true]);
    expect(opened.status.conditions).toContainEqual(gate);
  });

  test('is seen to end where a finalizer outlasts its deletion', () => {
    const pod = podWith('Never', [[]]);
    const running = { ...pod, status: after(0, pod).status };
    expect(killedStatus(running, started)).toBeUndefined();
    expect(killedStatus({ ...running, metadata: { finalizers: ['job'] } }, started)).toMatchObject({
      phase: 'Failed',
      containerStatuses: [{ state: { terminated: { exitCode: 137 } } }],
    });
  });
});

describe('a simulated node', () => {
  const metadata = { name: 'sim', uid: 'u-1' };
  const patchOf = (status) => nodePatch({ metadata, status }, { version: 'v1.34.0', port: 1 }, started);

  test('keeps what its creator gave, and then needs no more writes', () => {
    const fault = { type: 'KernelDeadlock', status: 'True' };
    const { status } = patchOf({
      capacity: { cpu: '4', 'nvidia.com/gpu': '8' },
      allocatable: { cpu: '3' },
      nodeInfo: { kernelVersion: '6.12.9', bootID: '' },
      conditions: [fault],
    });
    expect(status).toMatchObject({
      capacity: { cpu: '4', pods: '110' },
      allocatable: { cpu: '3', 'nvidia.com/gpu': '8' },
      nodeInfo: { kernelVersion: '6.12.9', bootID: expect.stringMatching(/^[\da-f-]{36}$/) },
    });
    expect(status.conditions).toContainEqual(fault);
    expect(patchOf(status)).toBeUndefined();
  });

  test('does not reboot because the node controller lost sight of it', () => {
    const conditions = [{ type: 'Ready', status: 'Unknown', reason: 'NodeStatusUnknown' }];
    const patch = patchOf({ conditions, nodeInfo: { bootID: 'first' } });
    expect([isReady(patch), patch.status.nodeInfo.bootID]).toEqual([true, 'first']);
  });
});
