import { setTimeout as sleep } from 'node:timers/promises';

/** Asks until there is an answer, or gives undefined when the time is up. */
export async function poll<T>(
  seconds: number,
  ask: () => Promise<T | undefined> | T | undefined,
): Promise<T | undefined> {
  const deadline = performance.now() + seconds * 1000;
  for (let pause = 10; ; pause = Math.min(pause * 2, 100)) {
    const answer = await ask();
    if (answer !== undefined || performance.now() >= deadline) return answer;
    await sleep(pause);
  }
}
