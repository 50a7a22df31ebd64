// The files that configure one registry's mirrors: hosts.toml, and the certificates that it names.
import { MARKER } from './drop-in.js';
import { withoutZeros } from './handler.js';
import type { Mirror } from './registry-schema.js';
import { writeToml } from './toml.js';

export const HOSTS_FILE = 'hosts.toml';

/** A mirror with the contents of the files that it names. */
export interface LoadedMirror extends Omit<Mirror, 'ca' | 'client' | 'credentials'> {
  ca?: string;
  /** The certificate and its key, in one PEM text. */
  client?: string;
  authorization?: string;
}

/**
 * Whether Haulout wrote this certificate file. Its own end in .pem, since containerd loads .crt, .cert and .key
 * unasked.
 */
export const isOwnPem = (name: string): boolean => /^haulout-\d+-(ca|client)\.pem$/.test(name);

/** The folders of a registry, in the order that containerd tries them. */
export const folderNames = (registry: string): string[] => [
  ...new Set([registry.replace(/:(\d+)$/, '_$1_'), registry]),
];

/** Names the folder's loose certificates, since containerd finds them by itself only while there is no hosts.toml. */
function originCertificates(names: string[]): Record<string, unknown> {
  const pair = (cert: string): string | string[] => {
    const key = cert.replace(/cert$/, 'key');
    return names.includes(key) ? [cert, key] : cert;
  };
  const client = names.filter((name) => name.endsWith('.cert')).map(pair);
  return withoutZeros({ ca: names.filter((name) => name.endsWith('.crt')), client });
}

/** Gives the text of each file of a registry's folder, by name. hosts.toml comes after the files that it refers to. */
export function renderHosts(mirrors: LoadedMirror[], namesInFolder: string[]): Map<string, string> {
  const files = new Map<string, string>();
  const hosts = mirrors.map((mirror, index): [string, unknown] => {
    const pem = (kind: 'ca' | 'client'): string | undefined => {
      const name = `haulout-${index}-${kind}.pem`;
      const text = mirror[kind];
      if (text === undefined) return undefined;
      files.set(name, text);
      return name;
    };
    const host = withoutZeros({
      capabilities: mirror.capabilities ?? ['pull', 'resolve'],
      ca: pem('ca'),
      client: pem('client'),
      skip_verify: mirror.skipVerify,
      override_path: mirror.overridePath,
      header: mirror.authorization && { Authorization: mirror.authorization },
    });
    return [mirror.url, host];
  });
  const table = { ...originCertificates(namesInFolder), host: Object.fromEntries(hosts) };
  return files.set(HOSTS_FILE, `${MARKER}\n${writeToml(table)}`);
}
