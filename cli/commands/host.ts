import type { Command } from 'commander';
import type { HostRequest } from '../../core/host/request.js';
import { onRun } from '../action.js';

function define(command: Command, operation: HostRequest['operation']): void {
  command
    .option('--dry-run', 'show the difference and every refusal, and change nothing')
    .option('--containerd <program>', 'the containerd binary (default: containerd, from PATH)')
    .option('--config <file>', "containerd's main file (default: /etc/containerd/config.toml)")
    .option('--drop-in-dir <folder>', 'the folder for zz-haulout.toml (default: conf.d, beside the main file)')
    .option('--socket <file>', "containerd's socket (default: /run/containerd/containerd.sock)")
    .option('--state-dir <folder>', 'for the lock, journal and saved handlers (default: /var/lib/haulout)')
    .option('--restart-command <command>', 'a shell command (default: systemctl restart containerd)')
    .option('--restart-timeout <seconds>', 'how long a restart may take, until CRI answers (default: 120)');
  onRun(command, async (call) => (await import('../handlers/host.js')).run(operation, call));
}

export function host(program: Command): void {
  const group = program.command('host').description('change containerd on this machine, with no cluster');
  const noRestart = ['--no-restart', 'restart nothing; containerd need not be running'] as const;

  const runtime = group.command('runtime').description("containerd's runtime handlers");
  for (const [verb, description, file] of [
    ['check', 'report all that is wrong, and change nothing', 'YAML or JSON with {handlers} to compare with'],
    ['apply', 'add, change or remove handlers', 'YAML or JSON with {handlers} (default: the saved handlers)'],
    ['restart', 'restart containerd, unless its configuration is broken', 'has no effect on a restart'],
  ] as const) {
    const command = runtime.command(verb).description(description);
    define(command.option('--file <file>', file).option(...noRestart), `runtime-${verb}`);
  }

  const registry = group.command('registry').description('registry mirrors');
  const apply = registry.command('apply').description('add, change or remove mirrors');
  define(apply.requiredOption('--file <file>', 'YAML or JSON with {mirrors}').option(...noRestart), 'registry-apply');

  define(group.command('boot').description('write the saved handlers again, before containerd starts'), 'boot');
}
