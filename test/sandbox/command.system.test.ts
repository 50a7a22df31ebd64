import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../../activities/clients/files/package.js';
import { run } from '../../infra/programs/command.js';
import { ensurePrograms } from '../../infra/programs/index.js';
import { openSandbox } from '../../infra/sandbox/index.js';
import { CONTROL_PLANE } from '../../infra/sandbox/plan.js';
import { waitFor } from '../../infra/temporal/wait.js';
import { copyBuild } from '../support/package.js';
import { awkwardHome, haulout, isRoot, onLinux, processesWith, procFile } from './support.js';

const UP = ['up', '--nodes', '1'];
const MAIN = packagePath('dist/cli/main.js');

onLinux('haulout sandbox, with none running', () => {
  const home = awkwardHome();

  test.each([
    [['up', '--nodes', '0'], {}, 2, 'whole number'],
    [['up', '--nodes', '1e1'], {}, 2, 'whole number'],
    [['up', '--simulate'], {}, 2, 'unknown option'],
    [['exec', 'node-1'], {}, 2, 'command'],
    [['exec', 'node-1', '--', 'true'], {}, 1, 'NoSandbox'],
    [['env'], {}, 1, 'haulout sandbox up'],
    [UP, { HAULOUT_SANDBOX_CONTAINERD: '1.5' }, 1, 'one of 1.6, 1.7, 2'],
    [UP, { HAULOUT_SANDBOX_KUBERNETES: 'latest' }, 1, 'a minor version'],
    [UP, { HAULOUT_HOME: `${home}:2` }, 1, 'colon'],
    [UP, { HAULOUT_HOME: MAIN }, 1, 'BadHome'],
  ])('refuses %j with %j', async (args, env, code, reason) => {
    expect(await haulout(home, args, { env })).toEqual({ code, stdout: '', stderr: expect.stringContaining(reason) });
  });

  test("leaves alone a folder called sandbox that is someone's own", async () => {
    const other = join(home, 'other');
    const file = join(home, 'other', 'sandbox', 'thesis');
    mkdirSync(join(other, 'sandbox'), { recursive: true });
    writeFileSync(file, 'mine');
    expect((await haulout(other, UP)).stderr).toContain('ForeignFolder');
    expect(await haulout(other, ['down'])).toMatchObject({ code: 0, stdout: expect.stringContaining('No sandbox') });
    expect(readFileSync(file, 'utf8')).toBe('mine');
  });

  test('leaves nothing running when up is interrupted', async () => {
    const child = spawn(process.execPath, [MAIN, 'sandbox', ...UP], { env: { ...process.env, HAULOUT_HOME: home } });
    const etcd = () => processesWith('environ', home).some((pid) => procFile(pid, 'comm') === 'etcd\n');
    await waitFor('etcd', etcd, { timeoutMs: 500_000 });
    child.kill('SIGINT');
    await once(child, 'exit');
    await waitFor('every process to end', () => processesWith('environ', home).length === 0);
    expect(existsSync(join(home, 'sandbox', 'etcd'))).toBe(false);
  }, 600_000);
});

const NOBODY = isRoot ? { uid: 65534, gid: 65534 } : {};
const nobodyCanRun = (...args) => spawnSync(process.execPath, args, NOBODY).status === 0;
const unprivileged = (name, body) =>
  nobodyCanRun('--version')
    ? onLinux(name, body)
    : describe.skip(`${name} (needs a Node.js that other users can run)`, body);

unprivileged('haulout sandbox, without root', () => {
  const home = awkwardHome();
  const stray = { TEMPORAL_ADDRESS: '127.0.0.1:1', TEMPORAL_API_KEY: 'stray', KUBECONFIG: join(home, 'stray') };
  const env = { ...stray, HOME: home, HAULOUT_CACHE: join(home, 'cache'), PATH: `${join(home, 'bin')}:/usr/bin:/bin` };
  // The checkout may be in a folder that only root can read.
  const copy = join(dirname(home), 'package');
  const main = nobodyCanRun(MAIN, '--help') ? MAIN : join(copy, 'dist/cli/main.js');
  const sandbox = (...args) => haulout(home, args, { ...NOBODY, env, main, cwd: home });
  let ups;

  beforeAll(async () => {
    mkdirSync(join(home, 'bin'), { recursive: true });
    if (main !== MAIN) copyBuild(copy);
    if (isRoot) chownSync(home, NOBODY.uid, NOBODY.gid);
    const programs = await ensurePrograms([...CONTROL_PLANE, 'kubelet', 'kubectl', 'temporal']);
    for (const [name, path] of Object.entries(programs)) copyFileSync(path, join(home, 'bin', name));
    writeFileSync(join(home, '.env'), 'TEMPORAL_NAMESPACE=stray\n');
    ups = await Promise.all([sandbox(...UP), sandbox(...UP)]);
  }, 600_000);

  test('starts one sandbox for two commands at once, and says why it is simulated', () => {
    expect(ups[0]).toMatchObject({ code: 0, stdout: expect.stringMatching(/1 simulated node[^]*need root/) });
    expect(ups[1]).toMatchObject({ code: 0, stdout: ups[0].stdout });
    expect(ups.filter(({ stderr }) => stderr.includes('already running'))).toHaveLength(1);
  });

  test('prints exports with which a shell reaches the cluster and Temporal', async () => {
    const { stdout, stderr } = await sandbox('env');
    const script = `${stdout}kubectl get nodes -o name; temporal operator search-attribute list`;
    const output = await run(['/bin/sh', '-ec', script], { ...NOBODY, env: { HOME: home }, cwd: home });
    expect(output).toMatch(/^node\/node-1\n[^]*HauloutPhase +Keyword/);
    expect(stderr).toContain('simulated');
  });

  test('has a worker that runs a workflow on its cluster', async () => {
    const options = { ...NOBODY, env: (await openSandbox(home)).env, cwd: '/' };
    await run([process.execPath, main, 'node', 'hold', 'node-1', '--reason', 'trial', '--by', 'tester'], options);
    const taints = ['kubectl', 'get', 'node/node-1', '--output=jsonpath={.spec.taints}', `--cache-dir=${home}/kubectl`];
    expect(await run(taints, options)).toContain('unverified');
  });

  test("keeps the user's connections out of its processes", () => {
    const environments = processesWith('environ', home).map((pid) => procFile(pid, 'environ'));
    expect(environments.length).toBeGreaterThan(5);
    expect(environments.filter((each) => /stray|127.0.0.1:1\0/.test(each))).toEqual([]);
    expect(existsSync(stray.KUBECONFIG)).toBe(false);
  });

  test('runs no command on a simulated node', async () => {
    const refusal = { code: 1, stderr: expect.stringContaining('SimulatedNode') };
    expect(await sandbox('exec', 'node-1', '--', 'true')).toMatchObject(refusal);
  });

  test("ends its own processes, and not one of the user's that only shares its variables", async () => {
    const { env: exported } = await openSandbox(home);
    const bystander = spawn('/bin/sleep', ['600'], { ...NOBODY, env: { ...exported, HAULOUT_HOME: home } });
    try {
      expect(await sandbox('down')).toMatchObject({ code: 0, stdout: 'The simulated sandbox is down.\n' });
      expect(processesWith('environ', home)).toEqual([String(bystander.pid)]);
    } finally {
      bystander.kill();
    }
  });
});
