import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { packagePath } from '../../activities/clients/files/package.js';
import { useCluster } from '../support/cluster.js';
import { launch, runOrThrow } from '../support/command.js';
import { eventually } from '../support/eventually.js';
import { INSTALL_FLAGS, INSTALL_MS, newFolder } from './install.js';

const cluster = useCluster({ worker: false });

/** The files as they are now, committed or not. */
async function repository() {
  const folder = newFolder(cluster, 'repository');
  const { stdout } = await runOrThrow(packagePath(), 'git', [
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
  ]);
  for (const file of stdout.split('\0').filter((each) => each && existsSync(packagePath(each))))
    cpSync(packagePath(file), join(folder, file));
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.test', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'All']])
    await runOrThrow(folder, 'git', args);
  return folder;
}

test(
  'installed globally from a git URL, it runs a lifecycle',
  async () => {
    const prefix = newFolder(cluster, 'prefix');
    const url = `git+${pathToFileURL(await repository())}`;
    await runOrThrow(prefix, 'npm', ['install', '--global', '--prefix', prefix, ...INSTALL_FLAGS, url]);

    const haulout = (...args) => launch(join(prefix, 'bin/haulout'), args, { cwd: prefix, env: cluster.env });
    const fixture = await cluster.createFixture();
    const node = await fixture.addNode();
    await fixture.deployment('web');
    await fixture.addNode();
    const worker = haulout('worker');
    try {
      await eventually(() => worker.output.stderr.includes('The worker polls'));
      const maintain = haulout('maintain', node, '--reason', 'new DIMM', '--json');
      await eventually(async () => (await haulout('burn-in', 'pass', node).ended).code === 0);
      expect((await maintain.ended).json).toMatchObject({ phase: 'released', evicted: [expect.anything()] });
    } finally {
      worker.child.kill();
      await worker.ended;
    }
  },
  INSTALL_MS,
);
