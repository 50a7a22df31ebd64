// The `host` commands, which run the host program on this machine.
import { resolve } from 'node:path';
import { readDocument } from '../../activities/clients/files/read.js';
import { validate } from '../../core/base/input/validate.js';
import { registryFilesSchema } from '../../core/containerd/registry-schema.js';
import { runtimeSchema } from '../../core/containerd/runtime-schema.js';
import { type HostRequest, hostRequestSchema } from '../../core/host/request.js';
import { summaryOf } from '../../core/host/summary.js';
import { perform } from '../../workers/host/perform.js';
import { asUsage, type Invocation } from '../action.js';

type Operation = HostRequest['operation'];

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

async function readRequest(operation: Operation, flags: Flags): Promise<HostRequest> {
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

export async function run(operation: Operation, { flags, output }: Invocation<Flags>): Promise<void> {
  const request = await asUsage(() => readRequest(operation, flags));

  const result = await perform(request, 'direct');
  for (const warning of result.warnings) output.progress(`Warning: ${warning}`);
  if (result.error && !output.json) output.failure(result.error);
  else output.result(result, summaryOf(request, result));
  if (result.error || result.findings.length > 0) process.exitCode = 1;
}
