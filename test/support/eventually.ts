import { setTimeout as sleep } from 'node:timers/promises';

/** The default is long enough for a loaded machine. HAULOUT_TEST_TIMEOUT, in seconds, makes a failing test fail sooner. */
const TIMEOUT_MS = Number(process.env.HAULOUT_TEST_TIMEOUT ?? 90) * 1000;

/** Polls until the probe gives something other than false, null or undefined without throwing, and gives that. */
export async function eventually(probe, timeoutMs = TIMEOUT_MS) {
  const origin = new Error();
  const began = Date.now();
  for (;;) {
    let cause = 'the condition stayed false';
    try {
      const value = await probe();
      if (value !== false && value !== null && value !== undefined) return value;
    } catch (error) {
      cause = error.message;
    }
    const waited = Date.now() - began;
    if (waited > timeoutMs) throw Object.assign(origin, { message: `After ${timeoutMs / 1000} s: ${cause}` });
    // A probe is often a query, which takes its time from the run that it waits for.
    await sleep(Math.min(100 + waited / 4, 500));
  }
}
