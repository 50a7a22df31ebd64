import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/base/errors.js';

interface WaitOptions {
  /** Default: two minutes, which allows for a loaded machine. */
  timeoutMs?: number;
  /** Default: 100 ms. */
  everyMs?: number;
  signal?: AbortSignal;
}

/** Polls until `probe` gives something truthy. A probe that throws has only answered "not yet". */
export async function waitFor<T>(
  what: string,
  probe: () => Promise<T | false | undefined> | T | false | undefined,
  { timeoutMs = 120_000, everyMs = 100, signal }: WaitOptions = {},
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    signal?.throwIfAborted();
    let lastError = '';
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      lastError = ` ${messageOf(error)}`;
    }
    if (Date.now() > deadline) throw new Error(`Waited ${timeoutMs / 1000} s in vain for ${what}.${lastError}`);
    await sleep(everyMs);
  }
}
