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

export const isReadOnly = ({ request: { operation, preflight } }: HostCall): boolean =>
  preflight === true || operation === 'runtime-check' || operation === 'inspect';

export const asPreflight = (call: HostCall): HostCall => ({ ...call, request: { ...call.request, preflight: true } });

export function registryCall(wanted: Registry): HostCall {
  const { registry, secrets } = mountSecrets(wanted, SECRETS_FOLDER);
  return { request: { operation: 'registry-apply', registry }, secrets };
}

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
