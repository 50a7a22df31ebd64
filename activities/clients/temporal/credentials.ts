// The certificates and keys for Temporal, from the environment. No error quotes one.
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

interface Given {
  /** The variable that gave it. */
  name: string;
  text: string;
}

const invalid = (message: string): Error => new HauloutError('InvalidSettings', message);

/** From the first of these variables that is set: those that name a file, and then those that hold the text. */
function given(files: string[], texts: string[]): Given | undefined {
  const name = [...files, ...texts].find((each) => variable(each));
  const value = name && variable(name);
  if (!name || !value) return undefined;
  if (texts.includes(name)) return { name, text: value };
  if (value.includes('-----BEGIN'))
    throw invalid(`${name} must name a file. The text itself goes in ${texts[0] ?? ''}.`);
  try {
    return { name, text: decodeText(readFileSync(value), value).trim() };
  } catch (error) {
    throw invalid(`${name} cannot be read (${codeOf(error) ?? 'it is not text'}).`);
  }
}

/** Under any of the names that Temporal's own tools give it. */
const pem = (long: string, short: string): Given | undefined =>
  given(
    [`TEMPORAL_TLS_${long}_PATH`, `TEMPORAL_TLS_${short}`],
    [`TEMPORAL_TLS_${long}_DATA`, `TEMPORAL_TLS_${short}_DATA`],
  );

function parsed<T>({ name, text }: Given, what: string, parse: (text: string) => T): T {
  try {
    return parse(text);
  } catch {
    throw invalid(`${name} does not give ${what}.`);
  }
}

const certificateOf = (source: Given): X509Certificate =>
  parsed(source, 'a certificate in PEM form', (text) => new X509Certificate(text));

const bytes = ({ text }: Given): Buffer => Buffer.from(`${text}\n`);

function clientPair(): TLSConfig['clientCertPair'] {
  const crt = pem('CLIENT_CERT', 'CERT');
  const key = pem('CLIENT_KEY', 'KEY');
  if (!crt && !key) return undefined;
  if (!crt || !key) throw invalid('Mutual TLS needs both a client certificate and its key.');
  const certificate = certificateOf(crt);
  if (!certificate.checkPrivateKey(parsed(key, 'a private key in PEM form, with no passphrase', createPrivateKey))) {
    throw invalid(`${key.name} is not the key of the certificate in ${crt.name}.`);
  }
  return { crt: bytes(crt), key: bytes(key) };
}

function tlsOf(implied: boolean): Credentials['tls'] {
  const asked = variable('TEMPORAL_TLS')?.toLowerCase();
  if (asked === 'false' || asked === '0') return false;
  if (asked !== undefined && asked !== 'true' && asked !== '1') {
    throw invalid(`TEMPORAL_TLS must be true or false, not ${asked}.`);
  }
  const authority = pem('SERVER_CA_CERT', 'CA');
  if (authority) certificateOf(authority);
  const tls = {
    clientCertPair: clientPair(),
    serverRootCACertificate: authority && bytes(authority),
    serverNameOverride: variable('TEMPORAL_TLS_SERVER_NAME'),
  };
  return (asked !== undefined || implied || Object.values(tls).some(Boolean)) && tls;
}

export function credentialsFromEnvironment(): Credentials {
  const key = given(['TEMPORAL_API_KEY_PATH'], ['TEMPORAL_API_KEY']);
  if (key && !/^[!-~]+$/.test(key.text))
    throw invalid(`${key.name} must give one word of printable ASCII: the key alone.`);
  return { apiKey: key?.text, tls: tlsOf(key !== undefined) };
}

/** When the client certificate stops being valid, in epoch milliseconds. */
export function expiryOf({ tls }: Credentials): number | undefined {
  return tls && tls.clientCertPair ? Date.parse(new X509Certificate(tls.clientCertPair.crt).validTo) : undefined;
}
