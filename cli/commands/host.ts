import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { HostRequest } from '../../core/host/request.js';
import { asUsage, type Invocation, onRun } from '../action.js';

interface Flags {
  file?: string;
  restart?: boolean;
  dryRun?: boolean;
  containerd?: string;
  config?: string;
  dropInDir?: string;
  socket?: string;
  stateDir?: string;
  restartCommand?: string;
  restartTimeout?: string;
}

type Operation = HostRequest['operation'];

async function readRequest(operation: Operation, flags: Flags): Promise<HostRequest> {
  const [{ readDocument }, { hostRequestSchema }, { validate }, { registryFilesSchema }, { runtimeSchema }] =
    await Promise.all([
      import('../../activities/clients/files/read.js'),
      import('../../core/host/request.js'),
      import('../../core/base/input/validate.js'),
      import('../../core/containerd/registry-schema.js'),
      import('../../core/containerd/runtime-schema.js'),
    ]);
  const absolute = (path?: string): string | undefined => path && resolve(path);
  const settings = {
    containerd: flags.containerd?.includes('/') ? resolve(flags.containerd) : flags.containerd,
    config: absolute(flags.config),
    dropInDir: absolute(flags.dropInDir),
    socket: absolute(flags.socket),
    stateDir: absolute(flags.stateDir),
    restartCommand: flags.restartCommand && ['sh', '-c', flags.restartCommand],
    restartTimeoutSeconds: flags.restartTimeout && Number(flags.restartTimeout),
  };
  const schema = operation === 'registry-apply' ? registryFilesSchema : runtimeSchema;
  const document = flags.file === undefined ? { handlers: {} } : await readDocument(flags.file, schema);
  const { restart, dryRun } = flags;
  const fields: Partial<Record<Operation, object>> = {
    'runtime-check': { runtime: document, restart },
    'runtime-apply': { runtime: document, restart },
    'runtime-restart': { preflight: dryRun === true || !restart },
    'registry-apply': { registry: document, restart },
  };
  return validate(hostRequestSchema, { operation, settings, preflight: dryRun, ...fields[operation] }, 'The input');
}

async function run(operation: Operation, { flags, output }: Invocation<Flags>): Promise<void> {
  const request = await asUsage(() => readRequest(operation, flags));
  const { perform } = await import('../../workers/host/perform.js');
  const { summaryOf } = await import('../../core/host/summary.js');
  const result = await perform(request, 'direct');
  for (const warning of result.warnings) output.progress(`Warning: ${warning}`);
  if (result.error && !output.json) output.failure(result.error);
  else output.result(result, summaryOf(request, result));
  if (result.error || result.findings.length > 0) process.exitCode = 1;
}

function define(command: Command, operation: Operation): void {
  command
    .option('--dry-run', 'show the difference and every refusal, and change nothing')
    .option('--containerd <program>', 'the containerd binary (default: containerd, from PATH)')
    .option('--config <file>', "containerd's main file (default: /etc/containerd/config.toml)")
    .option('--drop-in-dir <folder>', 'the folder for zz-haulout.toml (default: conf.d, beside the main file)')
    .option('--socket <file>', "containerd's socket (default: /run/containerd/containerd.sock)")
    .option('--state-dir <folder>', 'for the lock, journal and saved handlers (default: /var/lib/haulout)')
    .option('--restart-command <command>', 'a shell command (default: systemctl restart containerd)')
    .option('--restart-timeout <seconds>', 'how long a restart may take, until CRI answers (default: 120)');
  onRun<Flags>(command, (invocation) => run(operation, invocation));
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
