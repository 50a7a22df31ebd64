import type { Command } from 'commander';
import { onRun } from '../action.js';
import { byFlag, clusterFlags, detachFlag } from '../flags.js';

const handlers = (): Promise<typeof import('../handlers/containerd.js')> => import('../handlers/containerd.js');

const define = (group: Command, verb: string, description: string): Command =>
  clusterFlags(detachFlag(byFlag(group.command(`${verb} <node>`).description(description)))).option(
    '--dry-run',
    'show the difference and every refusal, with no Temporal; change nothing on the host',
  );

export function runtime(program: Command): void {
  const group = program
    .command('runtime')
    .description("check or change containerd's handlers on a node, with no drain");
  const check = define(group, 'check', 'report all that is wrong, and change nothing');
  check.option('-f, --file <file>', 'YAML or JSON with {handlers} to compare with');
  onRun(check, async (call) => (await handlers()).check(call));

  const apply = define(group, 'apply', 'add, change or remove handlers, and roll back on failure');
  apply.option('-f, --file <file>', 'YAML or JSON with {handlers} (default: the saved handlers)');
  onRun(apply, async (call) => (await handlers()).apply(call));

  const restart = define(group, 'restart', 'restart containerd, unless its configuration is broken');
  restart.option('-f, --file <file>', 'has no effect on a restart');
  onRun(restart, async (call) => (await handlers()).restart(call));
}

export function registry(program: Command): void {
  const group = program.command('registry').description('change the registry mirrors of a node, with no drain');
  const apply = define(group, 'apply', 'add, change or remove mirrors');
  apply.requiredOption('-f, --file <file>', 'YAML or JSON with {mirrors}');
  onRun(apply, async (call) => (await handlers()).applyMirrors(call));
}
