// Reads Temporal's API key and TLS settings from the environment. No error quotes a secret. @temporalio/envconfig is
// not used: it lacks TEMPORAL_API_KEY_PATH and the short names such as TEMPORAL_TLS_CA, and checks no certificate.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { TLSConfig } from '@temporalio/client';
import { codeOf, HauloutError } from '../../../core/base/errors.js';
import { decodeText } from '../../../core/base/input/decode.js';
import { variable } from '../files/environment.js';

export interface Credentials {
  apiKey?: string;
  tls: TLSConfig | false;
}

/** A key or a certificate. */
interface Secret {
  /** The variable that it came from, for errors. */
  name: string;
  text: string;
}

const invalid = (message: string): Error => new HauloutError('InvalidSettings', message);

/** Reads a secret from the first variable that is set: those that name a file, and then those that hold the text. */
function readSecret(pathVariables: string[], dataVariables: string[]): Secret | undefined {
  const name = [...pathVariables, ...dataVariables].find((each) => variable(each));
  const value = name && variable(name);
  if (!name || !value) return undefined;
  if (dataVariables.includes(name)) return { name, text: value };
  if (value.includes('-----BEGIN'))
    throw invalid(`${name} must name a file. The text itself goes in ${dataVariables[0] ?? ''}.`);
  try {
    return { name, text: decodeText(readFileSync(value), value).trim() };
  } catch (error) {
    throw invalid(`${name} cannot be read (${codeOf(error) ?? 'it is not text'}).`);
  }
}

/** Reads a certificate or a key under either of the names that Temporal's own tools give it. */
const readPem = (long: string, short: string): Secret | undefined =>
  readSecret(
    [`TEMPORAL_TLS_${long}_PATH`, `TEMPORAL_TLS_${short}`],
    [`TEMPORAL_TLS_${long}_DATA`, `TEMPORAL_TLS_${short}_DATA`],
  );

function parseSecret<T>({ name, text }: Secret, what: string, parse: (text: string) => T): T {
  try {
    return parse(text);
  } catch {
    throw invalid(`${name} does not give ${what}.`);
  }
}

const parseCertificate = (source: Secret): X509Certificate =>
  parseSecret(source, 'a certificate in PEM form', (text) => new X509Certificate(text));

const pemBytes = ({ text }: Secret): Buffer => Buffer.from(`${text}\n`);

/** Reads the client certificate and key for mutual TLS, and checks that they belong together. */
function readClientPair(): TLSConfig['clientCertPair'] {
  const crt = readPem('CLIENT_CERT', 'CERT');
  const key = readPem('CLIENT_KEY', 'KEY');
  if (!crt && !key) return undefined;
  if (!crt || !key) throw invalid('Mutual TLS needs both a client certificate and its key.');
  const certificate = parseCertificate(crt);
  if (
    !certificate.checkPrivateKey(parseSecret(key, 'a private key in PEM form, with no passphrase', createPrivateKey))
  ) {
    throw invalid(`${key.name} is not the key of the certificate in ${crt.name}.`);
  }
  return { crt: pemBytes(crt), key: pemBytes(key) };
}

/** TLS is on if TEMPORAL_TLS says so. Where that is unset, an API key or any TLS setting turns it on. */
function readTls(hasApiKey: boolean): Credentials['tls'] {
  const setting = variable('TEMPORAL_TLS')?.toLowerCase();
  if (setting === 'false' || setting === '0') return false;
  if (setting !== undefined && setting !== 'true' && setting !== '1') {
    throw invalid(`TEMPORAL_TLS must be true or false, not ${setting}.`);
  }
  const authority = readPem('SERVER_CA_CERT', 'CA');
  if (authority) parseCertificate(authority);
  const tls = {
    clientCertPair: readClientPair(),
    serverRootCACertificate: authority && pemBytes(authority),
    serverNameOverride: variable('TEMPORAL_TLS_SERVER_NAME'),
  };
  return (setting !== undefined || hasApiKey || Object.values(tls).some(Boolean)) && tls;
}

/** Reads the credentials, and their files, anew at each call. That is how a worker picks up rotated ones. */
export function credentialsFromEnvironment(): Credentials {
  const key = readSecret(['TEMPORAL_API_KEY_PATH'], ['TEMPORAL_API_KEY']);
  if (key && !/^[!-~]+$/.test(key.text))
    throw invalid(`${key.name} must give one word of printable ASCII: the key alone.`);
  return { apiKey: key?.text, tls: readTls(key !== undefined) };
}

/** When the client certificate stops being valid, in epoch milliseconds. */
export function expiryOf({ tls }: Credentials): number | undefined {
  return tls && tls.clientCertPair ? Date.parse(new X509Certificate(tls.clientCertPair.crt).validTo) : undefined;
}
