import editDistance from 'leven';

/** A word without its letter case and separators, so that `take-over` and `TakeOver` compare equal. */
export const looseSpelling = (word: string): string =>
  word
    .slice(0, 100)
    .toLowerCase()
    .replace(/[-_\s]/g, '');

/** Names the known word that is nearest to a mistyped one, or lists the known words where none is near. */
export function didYouMean(word: string, known: readonly string[]): string {
  const [nearest] = known
    .map((candidate) => ({ candidate, distance: editDistance(looseSpelling(word), looseSpelling(candidate)) }))
    .sort((a, b) => a.distance - b.distance);
  if (!nearest) return 'there are none';
  const near = nearest.distance <= Math.max(2, nearest.candidate.length / 3);
  return near ? `did you mean ${JSON.stringify(nearest.candidate)}?` : `known: ${known.slice(0, 20).join(', ')}`;
}
