import { chmodSync, chownSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { packagePath } from '../../activities/clients/files/package.js';
import { describeAsRoot, useCluster } from '../support/cluster.js';
import { launch, runOrThrow } from '../support/command.js';
import { unique } from '../support/workloads.js';
import { demo, DEMO_MS } from './demo.js';
import { INSTALL_FLAGS, INSTALL_MS, newFolder } from './install.js';

const NOBODY = 65_534;
const cluster = useCluster({ worker: false });

/** A project that has the packed package as a dependency. */
let app;
beforeAll(async () => {
  app = newFolder(cluster, 'app');
  writeFileSync(join(app, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  const tarball = (
    await runOrThrow(packagePath(), 'npm', ['pack', '--silent', '--pack-destination', app])
  ).stdout.trim();
  await runOrThrow(app, 'npm', ['install', ...INSTALL_FLAGS, `./${tarball}`]);
}, INSTALL_MS);

test("the package serves a TypeScript program with a worker of that program's own", async () => {
  cpSync(packagePath('test/fixtures/library'), app, { recursive: true });
  await runOrThrow(app, process.execPath, [packagePath('node_modules/typescript/bin/tsc')]);

  const node = await cluster.addNode();
  await runOrThrow(app, process.execPath, ['main.js', node, unique('queue')], cluster.env);
  expect(JSON.parse(readFileSync(join(app, 'seen.json'), 'utf8'))).toEqual({
    rolled: ['done'],
    phases: ['burning-in', 'burning-in', 'released'],
    answer: expect.any(String),
    badVerdict: 'InvalidInput',
    refusals: ['InvalidInput', 'InvalidInput', 'NotHeld', 'NoRun', 'NoRun'],
    own: `closed: ${node} is released`,
    valid: false,
  });
  const status = await runOrThrow(
    app,
    join(app, 'node_modules/.bin/haulout'),
    ['node', 'status', node, '--json'],
    cluster.env,
  );
  expect(status.json).toMatchObject({ node, held: false });
  const schema = createRequire(join(app, 'main.js')).resolve('haulout/schemas/settings.json');
  expect(JSON.parse(readFileSync(schema, 'utf8')).properties).toHaveProperty('profiles');
});

describeAsRoot('as another user', () => {
  test(
    "the package's demo passes on simulated kubelets",
    async () => {
      const home = newFolder(cluster, 'nobody');
      chmodSync(cluster.folder, 0o755);
      chownSync(home, NOBODY, NOBODY);
      const user = { uid: NOBODY, gid: NOBODY, cwd: home, env: { HOME: home, HAULOUT_CACHE: join(home, 'cache') } };
      expect((await launch(join(app, 'node_modules/.bin/haulout'), ['--help'], user).ended).stdout).toContain(
        'maintain',
      );
      const main = join(app, 'node_modules/haulout/dist/infra/demo/main.js');
      expect((await demo(process.execPath, [main], { home, ...user })).stderr).toContain('on simulated kubelets');
    },
    DEMO_MS,
  );
});
