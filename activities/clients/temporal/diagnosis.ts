// Explains a failed connection to Temporal, and names the variable that would fix it.
import { status } from '@grpc/grpc-js';
import { isGrpcServiceError } from '@temporalio/client';
import { HauloutError, messageOf } from '../../../core/base/errors.js';
import { oneLine } from '../../../core/base/escape.js';
import { isoTime } from '../../../core/base/text.js';
import { type Credentials, expiryOf } from './credentials.js';

const REFUSALS = [status.PERMISSION_DENIED, status.UNAUTHENTICATED];

/** Whether Temporal answered, and refused the credentials. */
export const isRefusal = (error: unknown): boolean => isGrpcServiceError(error) && REFUSALS.includes(error.code);

const CLIENT_PAIR = 'TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH';

/** What each TLS error says about the server. They are matched by their text, which is all that gRPC passes on. */
const TLS_ERRORS: [RegExp, string][] = [
  [/certificate required/, `asks for a client certificate. Set ${CLIENT_PAIR}.`],
  [/ALTNAME_INVALID/, 'has a certificate for another name. Set TEMPORAL_TLS_SERVER_NAME to a name in it.'],
  [/certificate has expired|certificate is not yet valid/, 'has a certificate that has expired, or is not valid yet.'],
  [
    /self.signed|unable to (verify|get)|certificate signature failure/,
    'has a certificate from an authority that is not trusted here. Set TEMPORAL_TLS_SERVER_CA_CERT_PATH to that authority.',
  ],
  [/wrong version number|packet length too long/, 'does not speak TLS. Set TEMPORAL_TLS=false, or check the port.'],
];

const NO_ANSWER = /ECONNREFUSED|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT|Name resolution|deadline|Invalid address/i;

/** Guesses why the server hung up. Many servers refuse a client that way, and give no reason. */
function hangUpAdvice(credentials: Credentials): string {
  if (!credentials.tls) return 'If it wants TLS, set TEMPORAL_TLS=true.';
  const expiry = expiryOf(credentials);
  if (expiry === undefined) return `If it wants a client certificate, set ${CLIENT_PAIR}.`;
  if (expiry < Date.now()) return `The client certificate expired at ${isoTime(expiry)}.`;
  return "It may not trust the client certificate's authority.";
}

function explainFailure(error: unknown, credentials: Credentials, namespace: string): string {
  const details = oneLine(isGrpcServiceError(error) ? error.details : messageOf(error));
  const text = details
    .replace(/^No connection established\. Last error: |\.? Resolution note:.*| \(\d{4}-\S+Z\)/g, '')
    .trim();
  if (isRefusal(error)) {
    const { apiKey } = credentials;
    const advice = apiKey
      ? 'Check TEMPORAL_API_KEY, and that the key'
      : 'Set TEMPORAL_API_KEY, or check that this client';
    return `refuses these credentials (${apiKey ? text.replaceAll(apiKey, '…') : text}). ${advice} may use the namespace ${namespace}.`;
  }
  if (NO_ANSWER.test(text)) return `does not answer (${text}). Check TEMPORAL_ADDRESS, or start one with "haulout up".`;
  const alert = /alert [a-z ]+/.exec(text)?.[0];
  return (
    TLS_ERRORS.find(([pattern]) => pattern.test(text))?.[1] ??
    `ended the connection (${alert ?? text}). ${hangUpAdvice(credentials)}`
  );
}

/** Makes the error that users see when Temporal cannot be used. */
export function unreachable(error: unknown, connection: Credentials & { address: string }, namespace: string): Error {
  const message = `Temporal at ${connection.address} ${explainFailure(error, connection, namespace)}`;
  return new HauloutError('TemporalUnreachable', message, { cause: error });
}
