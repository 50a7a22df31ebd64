import { ApplicationFailure, Context } from '@temporalio/activity';
import { HauloutError, messageOf } from '../../core/base/errors.js';
import type { Settings } from '../../core/contract/settings.js';
import { bodyOf, type Envelope } from '../../core/notify/formats.js';
import type { Notice } from '../../core/notify/notice.js';
import { NOTIFY_DEFAULTS, type Receiver, type Reference } from '../../core/notify/settings.js';
import { variable } from '../clients/files/environment.js';
import { readText } from '../clients/files/read.js';
import { type Request, sendRequest } from '../clients/http.js';

const TIMEOUT_MS = 10_000;
/** These say that the notice itself will never do. A 401, 403 or 404 may be cured by a new secret. */
const HOPELESS = [400, 413, 415, 422];

async function secretOf({ file, env = '' }: Reference): Promise<string> {
  const value = file ? (await readText(file)).trim() : variable(env);
  if (value) return value;
  throw new HauloutError('BadSecret', file ? `${file} is empty.` : `The variable ${env} is not set.`);
}

/** Reads a receiver's secrets. No error quotes them. */
async function addressOf({ url, token, caFile }: Receiver): Promise<Pick<Request, 'url' | 'headers' | 'ca'>> {
  const address = await secretOf(url);
  if (!/^https?:\/\/\S+$/i.test(address) || !URL.canParse(address)) {
    throw new HauloutError('BadSecret', `${url.file ?? url.env ?? ''} does not hold one http or https URL.`);
  }
  return {
    url: new URL(address).href,
    headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${await secretOf(token)}` }) },
    ca: caFile && (await readText(caFile)),
  };
}

export interface Delivery extends Omit<Envelope, 'temporalUi'> {
  receiver: string;
  notice: Notice;
}

/** One attempt, with the settings and secrets of this moment. It needs no Kubernetes, whose absence may be the news. */
export async function deliverNotice(
  settings: () => Promise<Settings>,
  { receiver: name, notice, ...stamp }: Delivery,
): Promise<void> {
  const failure = (why: string, nonRetryable = false): Error =>
    ApplicationFailure.create({ type: 'NoticeUndelivered', message: `The receiver ${name} ${why}`, nonRetryable });
  const { receivers = {}, temporalUi = NOTIFY_DEFAULTS.temporalUi } = (await settings()).notify ?? {};
  const receiver = Object.hasOwn(receivers, name) ? receivers[name] : undefined;
  if (!receiver) throw failure("is not in this worker's settings.");
  const address = await addressOf(receiver).catch((error: unknown) => {
    throw failure(`cannot be called: ${messageOf(error)}`);
  });

  const { cancellationSignal } = Context.current();
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const answer = await sendRequest({
    ...address,
    method: 'POST',
    body: JSON.stringify(bodyOf(receiver, notice, { ...stamp, temporalUi })),
    signal: AbortSignal.any([cancellationSignal, timeout]),
  });
  // The answer's text is left out, since it may repeat the URL.
  if ('status' in answer) {
    if (answer.status >= 300) throw failure(`answered ${answer.status}.`, HOPELESS.includes(answer.status));
    return;
  }
  cancellationSignal.throwIfAborted();
  throw failure(`does not answer (${timeout.aborted ? 'it timed out' : answer.code}).`);
}
