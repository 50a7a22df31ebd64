import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { PODS } from '../../activities/kubernetes/resources.js';
import { isReady } from '../../core/kubernetes/objects.js';
import { API_SERVICE, nodeNetwork } from '../../infra/sandbox/addresses.js';
import { execOnNode } from '../../infra/sandbox/index.js';
import { eventually } from '../support/eventually.js';
import { CHART, helm } from '../support/helm.js';
import { loadHauloutImage } from '../support/image.js';
import { describeAsRoot, useWorld } from '../support/world.js';

const RELAY = `
  const net = require('node:net');
  net.createServer((near) => {
    const far = net.connect(process.argv[1]).on('error', () => near.destroy());
    near.on('error', () => far.destroy()).pipe(far).pipe(near);
  }).listen(7233);`;

describeAsRoot('the chart, on real nodes', () => {
  const world = useWorld({ sandbox: { nodes: 2 }, worker: false });
  const [namespace, image] = ['ops', 'localhost/haulout:test'];
  const inOps = ['--namespace', namespace];
  const runHelm = (args, values) => helm(world.folder, [...args, ...inOps], { values, env: world.sandbox.env });
  const inWorker = (...argv) => world.kubectl('exec', ...inOps, 'deployment/haulout', '--', ...argv);
  let front;

  async function install(values) {
    const tls = { caSecret: 'temporal', clientSecret: 'temporal', serverName: 'temporal.example.test' };
    const temporal = { address: `${nodeNetwork(0).address}:7233`, taskQueue: world.taskQueue, tls };
    const args = ['upgrade', '--install', 'haulout', CHART, '--wait', '--timeout', '4m'];
    const { code, stderr } = await runHelm(args, { image, temporal, ...values });
    if (code !== 0) throw new Error(`${stderr}${(await world.kubectl('logs', ...inOps, 'deployment/haulout')).stdout}`);
  }

  const workers = (count) =>
    eventually(async () => {
      const { items } = await world.api.list(PODS, { namespace });
      return items.length === count && items.every((pod) => isReady(pod) && !pod.metadata.deletionTimestamp) && items;
    });

  /** The nodes have no route to this machine, but share its files. So Temporal is behind a socket file and a relay. */
  async function offerTemporalOverMutualTls() {
    const { generate } = await import('selfsigned');
    const extensions = [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'temporal.example.test' }] }];
    const pair = await generate([{ name: 'commonName', value: 'test' }], { algorithm: 'sha256', extensions });
    const files = { 'ca.crt': pair.cert, 'tls.crt': pair.cert, 'tls.key': pair.private };
    const flags = Object.entries(files).map(([name, text]) => `--from-file=${world.file(name, text)}`);
    await world.meddle('create', 'secret', 'generic', 'temporal', ...inOps, ...flags);

    const [host, port] = world.sandbox.env.TEMPORAL_ADDRESS.split(':');
    const options = { cert: pair.cert, key: pair.private, ca: pair.cert, requestCert: true, ALPNProtocols: ['h2'] };
    const socket = join(world.folder, 'temporal.sock');
    front = createServer(options, (near) => {
      const far = connect(Number(port), host).on('error', () => near.destroy());
      near
        .on('error', () => far.destroy())
        .pipe(far)
        .pipe(near);
    });
    await once(front.listen(socket), 'listening');
    // It ends with the node.
    void execOnNode(world.sandbox, 'node-1', [process.execPath, '-e', RELAY, socket]);
  }

  beforeAll(async () => {
    await world.meddle('create', 'namespace', namespace);
    await world.meddle('label', 'namespace', namespace, 'pod-security.kubernetes.io/enforce=restricted');
    await offerTemporalOverMutualTls();
    await loadHauloutImage(world.sandbox, image, join(world.folder, 'rootfs'));
  }, 600_000);
  afterAll(() => void front?.close());

  test('its only worker starts with every node held, and maintains the node that it runs on', async () => {
    for (const node of world.sandbox.nodes) await world.haulout('node', 'hold', node, '--reason', 'new', '--direct');
    expect(await Promise.all(world.sandbox.nodes.map(world.gate))).toMatchObject([{ held: true }, { held: true }]);
    await install({ replicas: 1 });
    const [{ metadata, spec }] = await workers(1);
    expect(spec.serviceAccountName).toBe('haulout');
    expect((await inWorker('node', '-p', 'process.getuid()')).stdout).toBe('1000\n');
    const doctor = await inWorker('haulout', 'doctor');
    expect(doctor).toMatchObject({ code: 0, stdout: expect.stringMatching(/not granted: surge[^]*worker answers/) });
    expect(doctor.stdout).toContain(`https://${API_SERVICE}`);

    const node = spec.nodeName;
    const file = world.file('input.yaml', { burnIn: { checks: [{ job: { image: world.image, command: ['true'] } }] } });
    const { json } = await world.haulout('maintain', node, '--reason', 'its own node', '--file', file, '--json');
    expect(json).toMatchObject({ phase: 'released', evicted: [{ pod: `${namespace}/${metadata.name}` }], waivers: [] });
    expect(await world.gate(node)).toMatchObject({ held: false, cordoned: false, lock: null });
    expect((await workers(1))[0].spec.nodeName).not.toBe(node);
    expect((await world.haulout('runtime', 'check', node, '--json')).json.error.message).toContain(
      'host steps are off',
    );
  }, 600_000);

  test('an upgrade turns on host steps and a borrowed level, and an uninstall leaves the namespaces', async () => {
    const commands = { mark: { host: { argv: ['sh', '-c', 'echo done > /var/lib/marked'] } } };
    const checks = [{ job: { image: world.image, command: ['true'], privileged: true } }];
    const marked = { work: [{ command: { name: 'mark' } }], burnIn: { podSecurity: 'privileged', checks } };
    await install({ settings: { host: { enabled: true }, commands, profiles: { marked } } });
    await workers(2);

    const { json } = await world.haulout('maintain', 'node-2', '--reason', 'r', '--profile', 'marked', '--json');
    expect(json).toMatchObject({ phase: 'released' });
    expect((await execOnNode(world.sandbox, 'node-2', ['cat', '/var/lib/marked'])).stdout).toBe('done\n');

    expect(await runHelm(['uninstall', 'haulout'])).toMatchObject({ code: 0 });
    const left = async (kinds) =>
      (await world.kubectl('get', kinds, '-A', '-l', 'app.kubernetes.io/instance=haulout', '-o', 'name')).stdout;
    expect(await left('clusterroles,roles,namespaces')).toBe('namespace/haulout-burn-in\nnamespace/haulout-host\n');
  }, 600_000);
});
