import { type Blocker, groupBlockers, isWaivable } from './blockers.js';

const SHOWN_OF_A_TYPE = 5;

export interface BlockerStyle {
  /** Keeps users' text literal. */
  quote: (text: string) => string;
  /** How many of each type to show. Default: 5. */
  cap?: number;
  /** How to waive this blocker. */
  allow: (blocker: Blocker) => string;
}

/** A nested list: each type, its first few blockers, and the ways past them. */
export function blockerLines(
  blockers: Blocker[],
  { quote, allow, cap = SHOWN_OF_A_TYPE }: BlockerStyle,
  counts: Record<string, number> = {},
): string[] {
  return groupBlockers(blockers, cap).flatMap(({ type, shown, more }) => {
    const count = counts[type] ?? shown.length + more;
    return [
      `- ${type} (${count})`,
      ...shown.flatMap((blocker, index) => [
        `  - ${quote(blocker.object)}: ${quote(blocker.message)}`,
        ...(blocker.fix === shown[index + 1]?.fix ? [] : [`    - ${blocker.fix}`]),
        ...(isWaivable(blocker) && blocker.needsDecision ? [`    - ${allow(blocker)}`] : []),
      ]),
      ...(count > shown.length ? [`  - and ${count - shown.length} more`] : []),
    ];
  });
}

/** For the failure of a drain. */
export function blockerSummary(blockers: Blocker[]): string {
  return groupBlockers(blockers, 2)
    .map(({ type, shown, more }) => {
      const first = shown.map(({ object, message }) => `${object} (${message})`).join(', ');
      return `${type}: ${first}${more > 0 ? ` and ${more} more` : ''}`;
    })
    .join('; ');
}
