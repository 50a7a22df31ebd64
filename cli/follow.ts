import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ServiceError, type WorkflowHandle } from '@temporalio/client';
import { HauloutError } from '../core/errors.js';
import type { RunStatus } from '../core/run/record.js';
import type { Temporal } from './connections.js';
import type { Output } from './output.js';
import { asRefusal, noWorker, statusOf } from './remote-run.js';

export interface Follower {
  output: Output;
  onStatus: (status: RunStatus) => void;
  /** Called where no worker answers the first question. What it throws ends the following. */
  onUnanswered?: () => Promise<void>;
}

const POLL_MS = 1000;

/** The client never removes its listeners from a signal, so each call gets a signal of its own. */
async function endingWith<T>({ runs }: Temporal, signal: AbortSignal, call: () => Promise<T>): Promise<T> {
  const own = new AbortController();
  const abort = (): void => own.abort();
  setMaxListeners(0, own.signal);
  signal.addEventListener('abort', abort);
  try {
    return await runs.client.withAbortSignal(own.signal, call);
  } finally {
    signal.removeEventListener('abort', abort);
  }
}

/** The run's result. It outlasts a restart of Temporal. */
async function resultOf<T>(temporal: Temporal, handle: WorkflowHandle, signal: AbortSignal): Promise<T> {
  for (;;) {
    try {
      return (await endingWith(temporal, signal, () => handle.result())) as T;
    } catch (error) {
      if (!(error instanceof ServiceError)) throw asRefusal(error);
      await sleep(POLL_MS, undefined, { signal });
    }
  }
}

async function narrate(
  temporal: Temporal,
  handle: WorkflowHandle,
  follower: Follower,
  signal: AbortSignal,
): Promise<never> {
  let answered: boolean | undefined;
  for (;;) {
    await sleep(POLL_MS, undefined, { signal });
    const status = await endingWith(temporal, signal, () => statusOf(temporal, handle));
    signal.throwIfAborted();
    if (!status && answered === undefined) await follower.onUnanswered?.();
    if (status) follower.onStatus(status);
    else if (answered !== false)
      follower.output.progress(noWorker(temporal, 'The run waits, and loses nothing.').message);
    answered = status !== undefined;
  }
}

/** Follows a run to its end, with live progress. Gives undefined where Ctrl-C detached from it. */
export async function follow<T>(
  temporal: Temporal,
  handle: WorkflowHandle,
  follower: Follower,
): Promise<T | undefined> {
  const ended = new AbortController();
  let detach = (): void => undefined;
  const detached = new Promise<undefined>((resolve) => (detach = () => resolve(undefined)));
  process.once('SIGINT', detach);
  try {
    return await Promise.race([
      resultOf<T>(temporal, handle, ended.signal),
      narrate(temporal, handle, follower, ended.signal),
      detached,
    ]);
  } catch (error) {
    if (!(error instanceof HauloutError) || error.type !== 'Cancelled') throw error;
    // A cancellation carries no message, but the run knows how it left the node.
    throw new HauloutError(error.type, (await statusOf(temporal, handle))?.message ?? error.message);
  } finally {
    process.off('SIGINT', detach);
    ended.abort();
  }
}
