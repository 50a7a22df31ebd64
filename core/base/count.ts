/** How often each value occurs, in the order of first occurrence. Those in `always` come first, even with a zero. */
export function countEach<T>(values: readonly T[], always: readonly T[] = []): Map<T, number> {
  const counts = new Map(always.map((value) => [value, 0]));
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}
