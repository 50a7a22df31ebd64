import { chmodSync, chownSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../activities/files/package.js';
import { NAMESPACES } from '../../activities/kubernetes/resources.js';
import { openSandbox } from '../../infra/sandbox/index.js';
import { launch } from '../support/command.js';
import { describeAsRoot, useWorld } from '../support/world.js';

const NOBODY = 65_534;
const TEN_MINUTES = 600_000;
let folder;
beforeAll(() => chmodSync((folder = mkdtempSync(join(tmpdir(), 'haulout-demo-'))), 0o755));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

async function demo(command, args, { home, env, ...options }) {
  const result = await launch(command, args, {
    env: { HAULOUT_HOME: home, KUBECONFIG: '/never/read', ...env },
    ...options,
  }).ended;
  expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/web pods:.*✕[^]*SIGKILL/) });
  expect(result.stdout).toMatch(/job +passed[^]*Evicted[^]*Left on the node[^]*log-agent[^]*is released/);
  expect(await openSandbox(join(home, 'demo'))).toBeUndefined();
  return result;
}

describeAsRoot('as root', () => {
  test(
    'npm run demo passes on real kubelets',
    async () => {
      const { stdout, stderr } = await demo('npm', ['run', 'demo'], { home: join(folder, 'root'), cwd: packagePath() });
      expect(stderr).toContain('on real kubelets');
      // The checksum of 64 MiB of zeros, which only a container that really ran can have logged.
      expect(stdout).toContain('3b6a07d0d404fab4e23b6d34bc6696a6a312dd92821332385e5af7c01c421351');
    },
    TEN_MINUTES,
  );

  test(
    'the packed package installs, and its demo passes on simulated kubelets as another user',
    async () => {
      const [project, home] = [join(folder, 'project'), join(folder, 'nobody')];
      for (const path of [project, home]) mkdirSync(path);
      chownSync(home, NOBODY, NOBODY);
      const npm = async (...args) =>
        expect(await launch('npm', args, { cwd: project }).ended).toMatchObject({ code: 0 });
      await npm('pack', packagePath());
      await npm('install', '--prefix', project, '--prefer-offline', `./${readdirSync(project)[0]}`);

      const user = { uid: NOBODY, gid: NOBODY, cwd: home, env: { HOME: home, HAULOUT_CACHE: join(home, 'cache') } };
      expect((await launch(join(project, 'node_modules/.bin/haulout'), ['--help'], user).ended).stdout).toContain(
        'maintain',
      );
      const { stderr } = await demo(process.execPath, [join(project, 'node_modules/haulout/dist/infra/demo/main.js')], {
        home,
        ...user,
      });
      expect(stderr).toContain('on simulated kubelets');
    },
    TEN_MINUTES,
  );
});

describe('on a cluster that is named on purpose', () => {
  const world = useWorld({ sandbox: { nodes: 1, simulated: true }, worker: false });

  test('the demo passes with one node, and takes its workloads away again', async () => {
    const args = [packagePath('dist/infra/demo/main.js'), '--kubeconfig', world.sandbox.env.KUBECONFIG];
    await demo(process.execPath, args, { home: join(folder, 'named') });
    const { items } = await world.api.list(NAMESPACES);
    expect(
      items.filter(({ metadata }) => metadata.name.startsWith('haulout-demo') && !metadata.deletionTimestamp),
    ).toEqual([]);
  });
});
