function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((next[j] ?? 0) + 1, (row[j + 1] ?? 0) + 1, (row[j] ?? 0) + (a[i] === b[j] ? 0 : 1)));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}

export const fold = (word: string): string =>
  word
    .slice(0, 100)
    .toLowerCase()
    .replace(/[-_\s]/g, '');

/** Names the known word that is nearest to a mistyped one, or lists the known words where none is near. */
export function didYouMean(word: string, known: readonly string[]): string {
  const [nearest] = known
    .map((candidate) => ({ candidate, distance: editDistance(fold(word), fold(candidate)) }))
    .sort((a, b) => a.distance - b.distance);
  if (!nearest) return 'there are none';
  const near = nearest.distance <= Math.max(2, nearest.candidate.length / 3);
  return near ? `did you mean ${JSON.stringify(nearest.candidate)}?` : `known: ${known.slice(0, 20).join(', ')}`;
}
