import { JOBS, NAMESPACES, resource } from '../../activities/clients/kubernetes/resources.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { unique } from '../support/workloads.js';

const cluster = useCluster();
const ENFORCE = 'pod-security.kubernetes.io/enforce';
const RUNTIME_CLASSES = resource('node.k8s.io/v1', 'runtimeclasses');
const start = (node, input) => cluster.start('maintainNode', { node, reason: 'fan', ...input });
const job = (script, more) => ({ job: { image: cluster.image, command: ['sh', '-c', script], ...more } });
const lastPod = () =>
  cluster.proxy.requests.findLast(({ method, path }) => method === 'POST' && path.endsWith('/jobs')).body.spec.template;
const resultOf = ({ checks }, kind) => checks.find((check) => check.kind === kind);
const addClass = async (more) =>
  (await cluster.api.create(RUNTIME_CLASSES, {}, { metadata: { name: unique('class') }, handler: 'any', ...more }))
    .metadata.name;

describe('probes', () => {
  test('a job takes resources, GPUs, variables, a class and pull secrets, and carries the isolation label', async () => {
    const node = await cluster.addNode({ status: { capacity: { 'nvidia.com/gpu': '2' } } });
    const runtimeClass = await addClass();
    const more = {
      gpus: 2,
      resources: { requests: { cpu: 2 } },
      env: { MODE: 'hot' },
      runtimeClass,
      pullSecrets: ['key'],
    };
    expect((await (await start(node, { burnIn: { checks: [job('true', more)] } })).result()).phase).toBe('released');
    expect(lastPod()).toMatchObject({
      metadata: { labels: { 'haulout/isolated': 'true' } },
      spec: {
        runtimeClassName: runtimeClass,
        imagePullSecrets: [{ name: 'key' }],
        containers: [
          {
            env: [{ name: 'MODE', value: 'hot' }],
            resources: { requests: { cpu: '2' }, limits: { 'nvidia.com/gpu': '2' } },
          },
        ],
      },
    });
  });

  test("a profile's template runs whole, and the container that failed gives the evidence", async () => {
    const container = (name, script) => ({ name, ...job(script).job });
    const template = {
      spec: { nodeName: 'elsewhere', containers: [container('a', 'true'), container('b', 'echo hot; exit 3')] },
    };
    cluster.configure({ profiles: { whole: { burnIn: { checks: [{ job: { template } }] } } } });
    const { record } = await (await start(await cluster.addNode(), { profile: 'whole' })).failure();
    expect(resultOf(record, 'job')).toMatchObject({ outcome: 'failed', evidence: { exitCode: 3, log: 'hot\n' } });
  });

  test('a missing class stops the run before the drain, and shows in a dry run', async () => {
    const node = await cluster.addNode();
    const burnIn = { checks: [{ runtimeClass: { name: 'absent' } }] };
    const { type, message, record } = await (await start(node, { burnIn })).failure();
    expect([type, message]).toEqual(['BurnInFailed', expect.stringContaining('RuntimeClass absent does not exist')]);
    expect(record.phases.map(({ phase }) => phase)).toEqual(['holding', 'checking', 'failed']);
    const file = cluster.file('input.yaml', { burnIn, takeOver: true });
    const preview = await cluster.haulout('maintain', node, '--reason', 'fan', '--file', file, '--dry-run', '--json');
    expect(preview).toMatchObject({ code: 1, json: { blockers: [{ type: 'ProbeRefused' }] } });
  });

  test('a class that is deleted as its Job starts is named as the cause', async () => {
    const name = await addClass();
    cluster.proxy.next(
      ({ method, path }) => method === 'POST' && path.endsWith('/jobs'),
      (_, actions) => cluster.api.delete(RUNTIME_CLASSES, { name }).then(actions.pass),
    );
    const { record } = await (
      await start(await cluster.addNode(), { burnIn: { checks: [{ runtimeClass: { name } }] } })
    ).failure();
    expect(resultOf(record, 'runtimeClass')).toMatchObject({
      outcome: 'not-exercised',
      evidence: { cause: 'ClassMissing' },
    });
  });

  test.each([
    [
      'Unschedulable',
      async () => ({
        runtimeClass: { name: await addClass({ scheduling: { nodeSelector: { no: 'such' } } }), startTimeout: '1s' },
      }),
    ],
    ['ClaimNotBound', async () => ({ volume: { storageClass: 'absent', startTimeout: '5s' } })],
  ])('a pod that cannot start has its cause named: %s', async (cause, check) => {
    const { type, record } = await (
      await start(await cluster.addNode(), { burnIn: { checks: [await check()] } })
    ).failure();
    expect(type).toBe('BurnInFailed');
    expect(record.checks.at(-1)).toMatchObject({ outcome: 'not-exercised', evidence: { cause } });
  });

  test('selinux follows metrics across a restart of the kubelet, and fails on a new error', async () => {
    const series = (name, count) =>
      `volume_manager_selinux_${name}_total{access_mode="RWOP",volume_plugin="kubernetes.io/csi/x"} ${count}\n`;
    const answers = [
      `process_start_time_seconds 100\n${series('volume_context_mismatch_errors', 4)}`,
      undefined,
      `process_start_time_seconds 200\n${series('volume_context_mismatch_errors', 1)}`,
    ];
    cluster.proxy.always(
      ({ path }) => path.endsWith('/proxy/metrics'),
      (_, { reply }) => {
        const metrics = answers.length > 1 ? answers.shift() : answers[0];
        reply(metrics ? 200 : 503, Buffer.from(metrics ?? 'connection refused'));
      },
    );
    const { message, record } = await (
      await start(await cluster.addNode(), { burnIn: { checks: ['selinux', job('sleep 3600')] } })
    ).failure();
    expect(message).toContain('feature gate SELinuxMountReadWriteOncePod');
    expect(resultOf(record, 'selinux')).toMatchObject({
      outcome: 'failed',
      evidence: { errors: [{ count: 1 }], kubeletRestarts: 1 },
    });
  });
});

describe('a borrowed namespace', () => {
  async function setUpNamespace(labels) {
    const fixture = await cluster.createFixture();
    const name = fixture.namespace;
    await cluster.api.patch(NAMESPACES, { name }, { metadata: { labels } });
    const readMetadata = async () => {
      const { labels, annotations } = (await cluster.api.get(NAMESPACES, { name })).metadata;
      return { labels, annotations };
    };
    /** Starts a run whose privileged Job has this script. */
    const borrow = async (script, podSecurity = 'privileged', node = undefined) => {
      const checks = [job(script, { privileged: true }), 'signal'];
      cluster.configure({ profiles: { hot: { burnIn: { namespace: name, podSecurity, checks } } } });
      return start(node ?? (await fixture.addNode()), { profile: 'hot' });
    };
    /** Someone else's cordon keeps the run's Job open until `finish`. */
    const probing = async () => {
      const node = await fixture.addNode();
      await cluster.kubectlOrThrow('cordon', node);
      const run = await borrow('true', 'privileged', node);
      await run.blockedBy('ForeignCordon');
      return Object.assign(run, { finish: () => cluster.kubectlOrThrow('uncordon', node) });
    };
    const jobsOf = async ({ runId }) =>
      (await cluster.api.list(JOBS, { namespace: name, labelSelector: `haulout/run-id=${runId}` })).items;
    return { name, readMetadata, borrow, probing, jobsOf, found: await readMetadata() };
  }

  test('ends exactly as it began after two runs overlap and one is terminated', async () => {
    const { readMetadata, probing, jobsOf, found } = await setUpNamespace({ [ENFORCE]: 'restricted', team: '' });
    const first = await probing();
    const second = await probing();
    await first.terminate();
    await eventually(async () => !(await readMetadata()).annotations['haulout/borrowed'].includes(first.runId));
    expect(await jobsOf(first)).toEqual([]);
    expect((await readMetadata()).labels[ENFORCE]).toBe('privileged');
    await second.finish();
    await second.when(({ checks }) => checks.some(({ kind }) => kind === 'job'));
    expect(await readMetadata()).toEqual(found);
    await second.signal('burnInCompleted', { passed: true });
    await second.result();
    expect(await readMetadata()).toEqual(found);
  });

  test.each([
    ['a failure', (run) => run.signal('burnInCompleted', { passed: false })],
    ['a cancellation', (run) => run.cancel()],
    ['a termination', (run) => run.terminate()],
  ])('has no label again after %s', async (_, end) => {
    const { readMetadata, probing, found } = await setUpNamespace({});
    const run = await probing();
    expect((await readMetadata()).labels[ENFORCE]).toBe('privileged');
    await end(run);
    await run.failure();
    await eventually(async () => expect(await readMetadata()).toEqual(found) ?? true);
  });

  test('is not changed by a write that arrives after the run', async () => {
    const { name, readMetadata, borrow, found } = await setUpNamespace({ [ENFORCE]: 'baseline' });
    const delayed = cluster.proxy.next(
      ({ method, path }) => method === 'PATCH' && path.endsWith(`/namespaces/${name}`),
      (_, actions) => actions.drop() ?? actions,
    );
    const run = await borrow('false');
    expect((await run.failure()).message).toContain('exited with code 1');
    expect(await (await delayed).forward()).toBe(409);
    expect(await readMetadata()).toEqual(found);
  });

  test('is tried before the drain at the level that the profile asks for', async () => {
    const { readMetadata, borrow, found } = await setUpNamespace({ [ENFORCE]: 'restricted' });
    const { message } = await (await borrow('true', 'baseline')).failure();
    expect(message).toMatch(/was not drained.*violates PodSecurity "baseline/);
    expect(await readMetadata()).toEqual(found);
  });
});
