// Steps on the sandbox's real node.
import { createServer } from 'node:http';
import { HOST_IMAGE } from '../../../../infra/sandbox/sandbox.js';
import { listen } from '../../../../infra/temporal/ports.js';
import { eventually } from '../../../support/eventually.js';
import { HANDLER, reboot, shellOn } from '../../../support/machine.js';
import type { Recorder } from '../recorder.js';

export function steps({ world, scenario, waitsFor, blockedBy }: Recorder): void {
  const node = 'node-1';
  const sh = shellOn(world, node);
  const burnIn = { checks: ['ready'] };
  const maintain = (input, on = node) =>
    world.start('maintainNode', { node: on, reason: 'kernel', by: 'ann', burnIn, ...input });
  const command = (name) => ({ command: { name } });

  scenario('HTTP calls and Jobs run as steps, and a call with no answer is taken as done', async () => {
    const scene = await world.scene();
    const [target] = [await scene.addNode(), await scene.addNode()];
    const server = createServer((request, response) => request.url === '/up' && response.end()).unref();
    const url = `http://127.0.0.1:${await listen(server)}`;
    const job = { image: world.image, argv: ['echo', 'done'], namespace: scene.namespace };
    world.configure({ commands: { up: { http: { url: `${url}/up` } }, mute: { http: { url } }, job: { job } } });
    const run = await maintain({ before: [command('up')], work: [command('mute')], finally: [command('job')] }, target);
    await waitsFor(run, 'the answer to the command mute');
    await eventually(() => new Promise((resolve) => server.getConnections((_, count) => resolve(count > 0))));
    await world.killWorkers();
    await world.startWorker();
    expect((await run.failure()).type).toBe('OutcomeUnknown');
    expect((await world.haulout('retry', target, '--assume', 'done')).code).toBe(0);
    server.close().closeAllConnections();
  });

  scenario('a cancellation lets a host command finish, and another command fails', async () => {
    const script = (text) => ({ host: { argv: ['sh', '-c', text] } });
    const slow = script('touch /run/begun; until [ -e /run/go ]; do sleep 0.1; done');
    world.configure({ commands: { slow, broken: script('exit 3') } });
    const run = await maintain({ work: [command('slow')] });
    await eventually(() => sh('ls /run/begun'));
    await waitsFor(run, 'runs the command slow');
    await run.cancel();
    await waitsFor(run, 'lets finish');
    await sh('touch /run/go');
    await run.failure();
    expect((await (await maintain({ work: [command('broken')] })).failure()).type).toBe('CommandFailed');
  });

  scenario('a runtime, a registry and a reboot', async () => {
    // The scenario reboots the node itself, once the run has been seen to wait.
    world.configure({ host: { enabled: true, image: HOST_IMAGE, machines: [{ rebootCommand: ['true'] }] } });
    const work = [
      { runtime: { handlers: { third: HANDLER } } },
      { registry: { mirrors: { 'docker.io': ['https://mirror.example.test'] } } },
      { reboot: { ifRequired: true } },
      'reboot',
    ];
    const run = await maintain({ work });
    await waitsFor(run, "changes containerd's handlers");
    await blockedBy(run, 'Rebooting');
    await reboot(world, node);
    await run.result();
  });

  scenario('a host refuses a change', async () => {
    const runtime = { handlers: { absent: { ...HANDLER, binary: '/absent' } } };
    await (await world.start('applyRuntime', { node, runtime })).failure();
    await (await maintain({ work: [{ runtime }] })).failure();
  });
}
