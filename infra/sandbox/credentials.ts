import { randomBytes } from 'node:crypto';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { LOOPBACK } from '../temporal/ports.js';
import { API_SERVICE, GATEWAY } from './addresses.js';
import type { Layout } from './layout.js';

const NAME = 'haulout-sandbox';
const DAY_MS = 86_400_000;
const IP_ADDRESS = 7;
const PRIVATE = { mode: 0o600 };

/** Writes the one self-signed certificate, which is the CA, every server, the kubelets' client and the token signer. */
export async function writeCertificate({ tls }: Layout): Promise<void> {
  const { generate } = await import('selfsigned');
  const pair = await generate([{ name: 'commonName', value: NAME }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - DAY_MS),
    notAfterDate: new Date(Date.now() + 365 * DAY_MS),
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', digitalSignature: true, keyCertSign: true, critical: true },
      { name: 'subjectAltName', altNames: [LOOPBACK, GATEWAY, API_SERVICE].map((ip) => ({ type: IP_ADDRESS, ip })) },
    ],
  });
  writeFileSync(tls.certFile, `${pair.cert}\n`);
  writeFileSync(tls.keyFile, pair.private, PRIVATE);
}

/** Makes a user known to the API server, and writes that user's self-contained kubeconfig. */
export function addUser(layout: Layout, file: string, user: { name: string; group: string; server: string }): void {
  const token = randomBytes(24).toString('hex');
  appendFileSync(layout.tokens, `${token},${user.name},${user.name},${user.group}\n`, PRIVATE);
  const authority = readFileSync(layout.tls.certFile, 'base64');
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': NAME,
    contexts: [{ name: NAME, context: { cluster: NAME, user: NAME } }],
    clusters: [{ name: NAME, cluster: { server: `https://${user.server}`, 'certificate-authority-data': authority } }],
    users: [{ name: NAME, user: { token } }],
  };
  writeFileSync(file, JSON.stringify(kubeconfig, null, 2), PRIVATE);
}
