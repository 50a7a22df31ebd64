import type { Mirror, Registry, RegistryFiles } from '../containerd/registry-schema.js';

/** Turns Secret references into files, for a pod that mounts each of `secrets` at `folder`/NAME. */
export function mountSecrets(registry: Registry, folder: string): { registry: RegistryFiles; secrets: string[] } {
  const secrets = new Set<string>();
  const file = ({ secret }: { secret: string }, key: string): string => {
    secrets.add(secret);
    return `${folder}/${secret}/${key}`;
  };
  const mirrors = Object.entries(registry.mirrors).map(([name, list]): [string, Mirror[] | null] => [
    name,
    list?.map(({ ca, client, credentials, ...mirror }) => ({
      ...mirror,
      ...(ca && { ca: { file: file(ca, 'ca.crt') } }),
      ...(client && { client: { certFile: file(client, 'tls.crt'), keyFile: file(client, 'tls.key') } }),
      ...(credentials && {
        credentials: { usernameFile: file(credentials, 'username'), passwordFile: file(credentials, 'password') },
      }),
    })) ?? null,
  ]);
  return { registry: { mirrors: Object.fromEntries(mirrors) }, secrets: [...secrets].sort() };
}
