import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isFinished, isReady } from '../../core/base/kubernetes/objects.js';
import { ensurePrograms } from '../../infra/programs/index.js';
import { execOnNode, loadImage, openSandbox, startSandbox, stopSandbox } from '../../infra/sandbox/index.js';
import { Layout } from '../../infra/sandbox/layout.js';
import { readPlan } from '../../infra/sandbox/plan.js';
import { findProcess, SUPERVISOR_TITLE } from '../../infra/sandbox/processes.js';
import { waitFor } from '../../infra/temporal/wait.js';
import { awkwardHome, clusterOf, haulout, isRoot, onLinux, processesWith } from './support.js';

const asRoot = (name, body) => (isRoot ? onLinux(name, body) : describe.skip(`${name} (needs root)`, body));

/** Gives a function that lists whatever is left of the sandbox that runs now. Containers are found by their cgroup. */
function footprint(home) {
  const cgroups = readPlan(new Layout(home)).machines.cgroups.map(({ path }) => path);
  const name = cgroups[0].split('/').at(-1);
  return () => [
    ...processesWith('environ', home),
    ...processesWith('cgroup', name),
    ...processesWith('mountinfo', name),
    ...processesWith('mountinfo', home.split('/').at(-2)),
    ...cgroups.filter((path) => existsSync(path)),
  ];
}

asRoot('a sandbox with real nodes', () => {
  const home = awkwardHome();
  let sandbox, cluster;
  const onNode = (...argv) => execOnNode(sandbox, 'node-1', argv);

  beforeAll(async () => {
    sandbox = await startSandbox({ home, nodes: 2, worker: false });
    expect(sandbox.whySimulated).toBeUndefined();
    cluster = clusterOf(sandbox);
    await cluster.createPod('server', 'node-1', { command: ['sh', '-c', 'echo serving; nc -ll -p 80 -e echo pong'] });
    await cluster.createPod('client', 'node-2');
  }, 600_000);

  test('runs pods that log, take commands, and reach each other and the API', async () => {
    const { status } = await cluster.podUntil('server', isReady);
    await cluster.podUntil('client', isReady);
    const fromClient = (script) => cluster.kubectl('exec', 'client', '--', 'sh', '-c', script);
    expect(await waitFor('an answer', () => fromClient(`nc ${status.podIP} 80`))).toBe('pong\n');
    expect(await cluster.kubectl('logs', 'server')).toBe('serving\n');
    const plainHttp = 'printf "GET / HTTP/1.0\\r\\n\\r\\n" | nc $KUBERNETES_SERVICE_HOST $KUBERNETES_SERVICE_PORT';
    expect(await fromClient(plainHttp)).toContain('HTTPS server');
  });

  test('passes input, output and the exit code through exec', async () => {
    const argv = ['sh', '-c', 'cat; uname -n >&2; exit 7'];
    const expected = { code: 7, stdout: 'in', stderr: 'node-2\n' };
    expect(await execOnNode(sandbox, 'node-2', argv, { input: 'in' })).toEqual(expected);
    expect(await haulout(home, ['exec', 'node-2', '--', ...argv], { input: 'in' })).toEqual(expected);
    await expect(execOnNode(sandbox, 'node-3', ['true'])).rejects.toMatchObject({ type: 'NodeNotFound' });
  });

  test('runs an image that was loaded from a folder', async () => {
    const rootfs = join(home, 'rootfs');
    cpSync((await ensurePrograms(['busybox'])).busybox, join(rootfs, 'bin', 'cat'), { dereference: true });
    writeFileSync(join(rootfs, 'note'), 'packed');
    await loadImage(sandbox, 'localhost/note:1', rootfs, ['node-2']);
    const pod = { image: 'localhost/note:1', command: ['cat', '/note'], restartPolicy: 'Never' };
    await cluster.createPod('note', 'node-2', pod);
    await cluster.podUntil('note', isFinished);
    expect(await cluster.kubectl('logs', 'note')).toBe('packed');
  });

  test('has a systemctl that reports a broken containerd, and leaves containers running', async () => {
    await cluster.podUntil('server', isReady);
    const serverPid = async () => (await onNode('sh', '-c', 'grep -lx nc /proc/*/comm | head -1')).stdout;
    const before = await waitFor('the server', serverPid);
    const dropIn = '/etc/containerd/conf.d/broken.toml';
    await execOnNode(sandbox, 'node-1', ['tee', dropIn], { input: '[' });
    expect(await onNode('systemctl', 'restart', 'containerd.service')).toMatchObject({ code: 1 });
    await onNode('systemctl', 'stop', 'containerd');
    expect(await onNode('systemctl', 'is-active', 'kubelet', 'containerd')).toMatchObject({
      code: 3,
      stdout: 'active\ninactive\n',
    });
    await onNode('rm', dropIn);
    expect(await onNode('systemctl', 'start', 'containerd')).toMatchObject({ code: 0 });
    expect(await onNode('systemctl', 'restart', 'sshd')).toMatchObject({ code: 5 });
    expect(await serverPid()).toBe(before);
  });

  test("reboots a node with a new boot ID and its own files, and not the machine's", async () => {
    const bootOf = (node) => node.status.nodeInfo.bootID;
    const before = bootOf(await cluster.nodeUntil('node-1', isReady));
    const file = `/etc/${crypto.randomUUID()}`;
    await onNode('touch', file);
    expect(await onNode('systemctl', 'reboot')).toMatchObject({ code: 0 });
    const after = bootOf(await cluster.nodeUntil('node-1', (node) => isReady(node) && bootOf(node) !== before));
    expect(await onNode('cat', file, '/proc/sys/kernel/random/boot_id')).toMatchObject({
      code: 0,
      stdout: `${after}\n`,
    });
    expect(existsSync(file)).toBe(false);
    await cluster.createPod('reborn', 'node-1', { command: ['true'], restartPolicy: 'Never' });
    expect((await cluster.podUntil('reborn', isFinished)).status.phase).toBe('Succeeded');
  });

  test('is cleaned up after a crash, by up as by down, leaving only logs', async () => {
    const crash = async () => {
      process.kill(findProcess(new Layout(home), SUPERVISOR_TITLE), 'SIGKILL');
      await waitFor('the crash to show', async () => !(await openSandbox(home)));
    };
    const left = footprint(home);
    await crash();
    const orphans = left().filter((each) => /^\d+$/.test(each));
    expect(orphans.length).toBeGreaterThan(10);

    const lines = [];
    const again = await startSandbox({ home, nodes: 1, worker: false, onProgress: (line) => lines.push(line) });
    expect([again.kind, lines[0]]).toEqual(['real', 'Cleaned up after a sandbox that had crashed.']);
    expect(left().filter((each) => orphans.includes(each))).toEqual([]);

    await crash();
    expect(await stopSandbox(home)).toBe(true);
    expect(left()).toEqual([]);
    expect(readdirSync(join(home, 'sandbox')).sort()).toEqual(['.made-by-haulout', 'logs']);
  });
});

asRoot('a sandbox whose home is deleted', () => {
  const home = awkwardHome();

  test('ends by itself', async () => {
    await startSandbox({ home, nodes: 1, worker: false });
    const left = footprint(home);
    expect(left()).not.toEqual([]);
    // Until the sandbox has noticed, its nodes write new files into folders that were just emptied.
    await waitFor('the home to be gone', () => {
      rmSync(home, { recursive: true, force: true });
      return true;
    });
    await waitFor('nothing to be left', () => left().length === 0);
  });
});

asRoot('real nodes that fail to come up', () => {
  const home = awkwardHome();

  test('give way to simulated ones, with the reason', async () => {
    const bin = join(home, 'broken');
    mkdirSync(bin, { recursive: true });
    const script = '#!/bin/sh\n[ "$1" = --version ] && echo v1.7.0 || { echo "no overlayfs here" >&2; exit 1; }\n';
    for (const name of ['containerd', 'containerd-shim-runc-v2', 'ctr']) {
      writeFileSync(join(bin, name), script, { mode: 0o755 });
    }
    const env = { PATH: `${bin}:${process.env.PATH}`, HAULOUT_SANDBOX_CONTAINERD: '1.7' };
    const { stdout } = await haulout(home, ['up', '--nodes', '1', '--no-worker', '--json'], { env });
    expect(JSON.parse(stdout)).toMatchObject({
      kind: 'simulated',
      whySimulated: expect.stringContaining('no overlayfs here'),
    });
  });
});
