import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { packagePath } from '../../activities/files/package.js';
import { launch } from '../support/command.js';
import { eventually } from '../support/eventually.js';
import { unique } from '../support/workloads.js';
import { useWorld } from '../support/world.js';

const world = useWorld({ worker: false });
const INSTALL_MS = 900_000;
const QUIETLY = ['--no-audit', '--no-fund', '--prefer-offline'];

async function run(cwd, program, args, env = {}) {
  const result = await launch(program, args, { cwd, env }).ended;
  if (result.code !== 0) throw new Error(`${program} ${args.join(' ')}:\n${result.stdout}\n${result.stderr}`);
  return result;
}

function newFolder(name) {
  mkdirSync(join(world.folder, name));
  return join(world.folder, name);
}

/** The files as they are now, committed or not. */
async function repository() {
  const folder = newFolder('repository');
  const { stdout } = await run(packagePath(), 'git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const file of stdout.split('\0').filter((each) => each && existsSync(packagePath(each))))
    cpSync(packagePath(file), join(folder, file));
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.test', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'All']]) await run(folder, 'git', args);
  return folder;
}

test(
  'installed globally from a git URL, it runs a lifecycle',
  async () => {
    const prefix = newFolder('prefix');
    const url = `git+${pathToFileURL(await repository())}`;
    await run(prefix, 'npm', ['install', '--global', '--prefix', prefix, ...QUIETLY, url]);

    const haulout = (...args) => launch(join(prefix, 'bin/haulout'), args, { cwd: prefix, env: world.env });
    const scene = await world.scene();
    const node = await scene.addNode();
    await scene.deployment('web');
    await scene.addNode();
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

test(
  "installed from a tarball as a dependency, it serves a TypeScript program with a worker of that program's own",
  async () => {
    const app = newFolder('app');
    cpSync(packagePath('test/fixtures/library'), app, { recursive: true });
    writeFileSync(join(app, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
    const tarball = (await run(packagePath(), 'npm', ['pack', '--silent', '--pack-destination', app])).stdout.trim();
    await run(app, 'npm', ['install', ...QUIETLY, `./${tarball}`]);
    await run(app, process.execPath, [packagePath('node_modules/typescript/bin/tsc')]);

    const node = await world.addNode();
    await run(app, process.execPath, ['main.js', node, unique('queue')], world.env);
    expect(JSON.parse(readFileSync(join(app, 'seen.json'), 'utf8'))).toEqual({
      rolled: ['done'],
      phases: ['burning-in', 'burning-in', 'released'],
      answer: expect.any(String),
      badVerdict: 'InvalidInput',
      refusals: ['InvalidInput', 'InvalidInput', 'NotHeld', 'NoRun', 'NoRun'],
      own: `closed: ${node} is released`,
      valid: false,
    });
    const status = await run(
      app,
      join(app, 'node_modules/.bin/haulout'),
      ['node', 'status', node, '--json'],
      world.env,
    );
    expect(status.json).toMatchObject({ node, held: false });
    const schema = createRequire(join(app, 'main.js')).resolve('haulout/schemas/settings.json');
    expect(JSON.parse(readFileSync(schema, 'utf8')).properties).toHaveProperty('profiles');
  },
  INSTALL_MS,
);
