// Why Temporal cannot be used, in terms of the variables that would cure it.
import { isGrpcServiceError } from '@temporalio/client';
import { HauloutError, messageOf } from '../../../core/base/errors.js';
import { oneLine } from '../../../core/base/escape.js';
import { isoTime } from '../../../core/base/text.js';
import { type Credentials, expiryOf } from './credentials.js';

/** PERMISSION_DENIED and UNAUTHENTICATED */
const REFUSALS = [7, 16];

export const isRefusal = (error: unknown): boolean => isGrpcServiceError(error) && REFUSALS.includes(error.code);

const CLIENT_PAIR = 'TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH';

/** gRPC passes on only the text of a TLS error. */
const TLS_FAULTS: [RegExp, string][] = [
  [/certificate required/, `asks for a client certificate. Set ${CLIENT_PAIR}.`],
  [/ALTNAME_INVALID/, 'has a certificate for another name. Set TEMPORAL_TLS_SERVER_NAME to a name in it.'],
  [/certificate has expired|certificate is not yet valid/, 'has a certificate that has expired, or is not valid yet.'],
  [
    /self.signed|unable to (verify|get)|certificate signature failure/,
    'has a certificate from an authority that is not trusted here. Set TEMPORAL_TLS_SERVER_CA_CERT_PATH to that authority.',
  ],
  [/wrong version number|packet length too long/, 'does not speak TLS. Set TEMPORAL_TLS=false, or check the port.'],
];

const NOBODY_THERE = /ECONNREFUSED|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT|Name resolution|deadline|Invalid address/i;

/** Many servers refuse a client by hanging up, so only the likely cause can be told. */
function hangUp(credentials: Credentials): string {
  if (!credentials.tls) return 'If it wants TLS, set TEMPORAL_TLS=true.';
  const expiry = expiryOf(credentials);
  if (expiry === undefined) return `If it wants a client certificate, set ${CLIENT_PAIR}.`;
  if (expiry < Date.now()) return `The client certificate expired at ${isoTime(expiry)}.`;
  return "It may not trust the client certificate's authority.";
}

function explanation(error: unknown, credentials: Credentials, namespace: string): string {
  const said = oneLine(isGrpcServiceError(error) ? error.details : messageOf(error));
  const text = said
    .replace(/^No connection established\. Last error: |\.? Resolution note:.*| \(\d{4}-\S+Z\)/g, '')
    .trim();
  if (isRefusal(error)) {
    const { apiKey } = credentials;
    const cure = apiKey
      ? 'Check TEMPORAL_API_KEY, and that the key'
      : 'Set TEMPORAL_API_KEY, or check that this client';
    return `refuses these credentials (${apiKey ? text.replaceAll(apiKey, '…') : text}). ${cure} may use the namespace ${namespace}.`;
  }
  if (NOBODY_THERE.test(text))
    return `does not answer (${text}). Check TEMPORAL_ADDRESS, or start one with "haulout up".`;
  const alert = /alert [a-z ]+/.exec(text)?.[0];
  return (
    TLS_FAULTS.find(([pattern]) => pattern.test(text))?.[1] ??
    `ended the connection (${alert ?? text}). ${hangUp(credentials)}`
  );
}

export function unreachable(error: unknown, connection: Credentials & { address: string }, namespace: string): Error {
  const message = `Temporal at ${connection.address} ${explanation(error, connection, namespace)}`;
  return new HauloutError('TemporalUnreachable', message, { cause: error });
}
