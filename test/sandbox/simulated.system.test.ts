import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { JOBS, NODES, PODS, resource } from '../../activities/clients/kubernetes/resources.js';
import { isFinished, isReady } from '../../core/base/kubernetes/objects.js';
import { startSandbox } from '../../infra/sandbox/index.js';
import { waitFor } from '../../infra/temporal/wait.js';
import { awkwardHome, clusterOf, onLinux, processesWith, procFile } from './support.js';

const LEASES = resource('coordination.k8s.io/v1', 'leases');
const READY_AFTER = 'haulout/simulated-ready-after';
const namespace = 'default';

onLinux('a sandbox with simulated nodes', () => {
  const home = awkwardHome();
  let sandbox, cluster, api;

  const addNode = (name, status) =>
    api.create(NODES, {}, { metadata: { name, labels: { 'haulout/simulated': 'true' } }, status });
  const annotate = (kind, address, annotations) => api.patch(kind, address, { metadata: { annotations } });

  beforeAll(async () => {
    sandbox = await startSandbox({ home, nodes: 20, simulated: true, worker: false });
    cluster = clusterOf(sandbox);
    api = cluster.api;
  }, 600_000);

  test('schedules pods, runs them at addresses of their own, and lets kubectl drain them', async () => {
    await cluster.kubectl('create', 'deployment', 'web', '--image=example.test/web', '--replicas=40');
    await cluster.kubectl('rollout', 'status', 'deployment/web');
    const { items } = await api.list(PODS, { labelSelector: 'app=web' });
    expect(new Set(items.map(({ status }) => status.podIP)).size).toBe(40);
    const { nodeName } = items[0].spec;
    await cluster.kubectl('drain', nodeName);
    expect((await api.list(PODS, { fieldSelector: `spec.nodeName=${nodeName}` })).items).toEqual([]);
  });

  test('simulates a node that is created later, and no node without the label', async () => {
    await api.create(NODES, {}, { metadata: { name: 'foreign' } });
    await addNode('late', { capacity: { 'nvidia.com/gpu': '8' } });
    const { status } = await cluster.nodeUntil('late', (node) => isReady(node) && !node.spec.taints);
    expect(status.allocatable).toMatchObject({ 'nvidia.com/gpu': '8', pods: '110' });
    const lease = await waitFor('a lease', () => api.get(LEASES, { namespace: 'kube-node-lease', name: 'late' }));
    expect(lease.spec.holderIdentity).toBe('late');
    expect(isReady(await api.get(NODES, { name: 'foreign' }))).toBe(false);
  });

  test('follows the readiness annotation as it changes', async () => {
    const setTo = (value) => annotate(PODS, { namespace, name: 'slow' }, { [READY_AFTER]: value });
    const created = Date.now();
    await cluster.createPod('slow', 'node-1', { annotations: { [READY_AFTER]: '1' } });
    await cluster.podUntil('slow', isReady);
    expect(Date.now() - created).toBeGreaterThanOrEqual(1000);
    await setTo('never');
    const { status } = await cluster.podUntil('slow', (pod) => !isReady(pod));
    expect(status.containerStatuses[0].state.waiting.reason).toBe('CrashLoopBackOff');
    await setTo(null);
    await cluster.podUntil('slow', isReady);
  });

  test("fails a Job with its command's exit code, and serves its log", async () => {
    await cluster.kubectl(
      'create',
      'job',
      'burn',
      '--image=x',
      '--',
      'sh',
      '-c',
      'echo one; echo two; sleep 1; exit 3',
    );
    await waitFor('a failure', async () => (await api.get(JOBS, { namespace, name: 'burn' })).status.failed);
    const pod = (await api.list(PODS, { labelSelector: 'job-name=burn' })).items.find(isFinished);
    expect(pod.status.containerStatuses[0].state.terminated.exitCode).toBe(3);
    expect(await cluster.kubectl('logs', pod.metadata.name, '--tail=1')).toBe('two\n');
  });

  test('never executes a command, and says so', async () => {
    const file = join(home, 'touched');
    await cluster.createPod('touch', 'node-1', { command: ['touch', file], restartPolicy: 'Never' });
    const { status } = await cluster.podUntil('touch', isFinished);
    expect(status.containerStatuses[0].state.terminated).toMatchObject({
      exitCode: 0,
      message: expect.stringContaining('Simulated'),
    });
    expect(existsSync(file)).toBe(false);
  });

  test('simulates a dead machine, whose pods stay Terminating until it boots', async () => {
    const power = (value) => annotate(NODES, { name: 'mortal' }, { 'haulout/simulated-power': value });
    await addNode('mortal');
    await cluster.nodeUntil('mortal', isReady);
    await cluster.createPod('stuck', 'mortal');
    await cluster.podUntil('stuck', isReady);
    await power('off');
    const dead = await cluster.nodeUntil('mortal', (node) => !isReady(node));
    expect(dead.status.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'Unknown' }));
    await api.delete(PODS, { namespace, name: 'stuck' });
    // Once a later pod has run, the kubelet has seen the deletion too.
    await cluster.createPod('witness', 'node-1');
    await cluster.podUntil('witness', isReady);
    const stuck = await cluster.podUntil('stuck', (pod) => !pod || !isReady(pod));
    expect(stuck.metadata.deletionTimestamp).toBeDefined();

    await power(null);
    const booted = await cluster.nodeUntil('mortal', isReady);
    expect(booted.status.nodeInfo.bootID).not.toBe(dead.status.nodeInfo.bootID);
    await cluster.podUntil('stuck', (pod) => !pod);
  });

  test('carries on when the simulated kubelet is killed', async () => {
    const bootID = async () => (await api.get(NODES, { name: 'node-2' })).status.nodeInfo.bootID;
    const before = await bootID();
    const kubelet = processesWith('environ', home).find((pid) => procFile(pid, 'cmdline').includes('simulated/main'));
    process.kill(Number(kubelet), 'SIGKILL');
    await cluster.createPod('after', 'node-2');
    const { status } = await cluster.podUntil('after', isReady);
    const { items } = await api.list(PODS);
    expect(items.filter((pod) => pod.status.podIP === status.podIP)).toHaveLength(1);
    expect(await bootID()).toBe(before);
  });
});
