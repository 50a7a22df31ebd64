import { ACTS } from './operator.js';
import { OUTAGES } from './outages.js';
import { seededRandom } from './random.js';

/** What happens in one lifecycle. A moment is the number of a write that its runs send, or of a wait that they show. */
export interface Script {
  /** `web` has a budget, `single` one that only a surge opens, and `bare` needs a waiver. */
  pods: ('web' | 'single' | 'db' | 'bare')[];
  before: string[];
  work: string[];
  finally: string[];
  /** The command of a burn-in Job. */
  probe?: 'true' | 'false';
  /** The verdict of a signal check, for each attempt. The last one stands for all later ones. */
  verdicts?: boolean[];
  /** Set where the first run queues for the budget, as a trigger's does. */
  slot?: 'before-drain' | 'before-hold';
  /** How many runs are tried before the node is left as it is. */
  attempts: number;
  act?: { name: keyof typeof ACTS; moment: number };
  /** The moment `call` is when the HTTP call of the work has arrived, and is not yet answered. */
  outage?: { name: keyof typeof OUTAGES; moment: number | 'call' };
}

/** Deals as from a pack of cards, so that even a short run meets many kinds. */
function dealt<T>(seed: string, pack: T[], index: number): T {
  return seededRandom(seed, pack.length, Math.floor(index / pack.length)).shuffle(pack)[index % pack.length];
}

export function scriptsFor(seed: string, count: number): Script[] {
  const acts = Object.keys(ACTS);
  const outages = Object.keys(OUTAGES);
  return Array.from({ length: count }, (_, index) => {
    const { chance, pick, below, shuffle } = seededRandom(seed, 'script', index);
    const some = <T>(share: number, items: T[]): T[] => items.filter(() => chance(share));
    const probe = pick(['true', 'true', 'true', 'false', undefined, undefined]);
    const act = dealt(seed, [...acts, undefined, undefined, undefined], index);
    // Three rounds in four have no outage, or the servers would hardly ever be up.
    const outage = Math.floor(index / outages.length) % 4 === 0 && dealt(seed, outages, index);
    const work = shuffle(some(0.5, ['manual', 'call', 'job']));
    return {
      pods: [pick(['web', 'web', 'single']), ...some(0.4, ['db', 'bare'])],
      before: some(0.25, ['prepare']),
      work,
      finally: some(0.3, ['tidy']),
      probe,
      verdicts: !probe || chance(0.3) ? pick([[true], [true], [false, true]]) : undefined,
      slot: pick([undefined, undefined, 'before-drain', 'before-hold']),
      attempts: pick([1, 2, 3, 3]),
      act: act && { name: act, moment: 1 + below(14) },
      outage: outage && { name: outage, moment: work.includes('call') && chance(0.3) ? 'call' : 1 + below(10) },
    } as Script;
  });
}
