import type { Command, SecretKey } from './settings.js';

/** The variables or headers whose values come from a Secret. */
export const secretVariables = <T>(env: Record<string, string | T> = {}): [string, T][] =>
  Object.entries(env).filter((entry): entry is [string, T] => typeof entry[1] !== 'string');

/** The variables or headers whose values are written out. */
export const plainVariables = (env: Record<string, unknown> = {}): [string, string][] =>
  Object.entries(env).filter((entry): entry is [string, string] => typeof entry[1] === 'string');

export interface SecretKeys {
  namespace: string;
  keys: SecretKey[];
}

/** The keys of Secrets that the worker itself reads for a command. It never sees those of a host command. */
export function secretsOf({ job, http }: Pick<Command, 'job' | 'http'>): SecretKeys | undefined {
  const { credentials, ca } = http ?? {};
  const keys = [
    ...secretVariables<SecretKey>(job?.env ?? http?.headers).map(([, { secret, key }]) => ({ secret, key })),
    ...(credentials ? ['username', 'password'].map((key) => ({ ...credentials, key })) : []),
    ...(ca ? [{ ...ca, key: 'ca.crt' }] : []),
  ];
  const namespace = (job ?? http)?.namespace;
  return namespace && keys.length > 0 ? { namespace, keys } : undefined;
}
