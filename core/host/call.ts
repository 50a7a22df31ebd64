// What a run asks of the host program.
import { durationMs } from '../base/duration.js';
import type { ResolvedCommand } from '../commands/resolve.js';
import { plainVariables, secretVariables } from '../commands/secrets.js';
import type { Program, SecretKey } from '../commands/settings.js';
import type { Registry } from '../containerd/registry-schema.js';
import type { HostRequestInput } from './request.js';
import { mountSecrets } from './secret-mounts.js';

export const SECRETS_FOLDER = '/secrets';

export interface HostCall {
  /** Without `settings`, which depend on the node. */
  request: HostRequestInput;
  /** The Secrets that the pod mounts. */
  secrets?: string[];
}

/** Whether the call leaves the host unchanged. */
export const isReadOnly = ({ request: { operation, preflight } }: HostCall): boolean =>
  preflight === true || operation === 'runtime-check' || operation === 'inspect';

/** Turns a call into a dry run, which reports what it would refuse or change. */
export const asPreflight = (call: HostCall): HostCall => ({ ...call, request: { ...call.request, preflight: true } });

/** The call that applies these mirrors. */
export function registryCall(wanted: Registry): HostCall {
  const { registry, secrets } = mountSecrets(wanted, SECRETS_FOLDER);
  return { request: { operation: 'registry-apply', registry }, secrets };
}

/** The call that runs a command on the host. Its secrets reach it as mounted files, never in the request. */
export function commandCall({ argv, env }: Program, { timeout, repeatable }: ResolvedCommand): HostCall {
  const secret = secretVariables<SecretKey>(env);
  const command = {
    argv,
    repeatable,
    timeoutSeconds: durationMs(timeout) / 1000,
    env: Object.fromEntries(plainVariables(env)),
    envFiles: Object.fromEntries(secret.map(([name, from]) => [name, `${SECRETS_FOLDER}/${from.secret}/${from.key}`])),
  };
  return { request: { operation: 'command', command }, secrets: [...new Set(secret.map(([, from]) => from.secret))] };
}
