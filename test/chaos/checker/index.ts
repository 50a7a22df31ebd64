// Checks the API server's audit log against the promises of docs/contributing/fault-suite.md. It imports nothing of the product.
import { Evidence } from './evidence.js';
import { holds } from './holds.js';
import { identity } from './identity.js';
import type { Journal } from './journal.js';
import type { Write } from './log.js';
import { order } from './order.js';
import { ownership } from './ownership.js';
import { losses, waits } from './progress.js';
import { repeats } from './repeats.js';

const PROMISES = [holds, ownership, identity, repeats, order, waits, losses];

export function brokenPromises(log: Write[], journal: Journal): string[] {
  const evidence = new Evidence(log, journal);
  return PROMISES.flatMap((rule, index) => [...rule(evidence)].map((how) => `Promise ${index + 1}: ${how}`));
}
