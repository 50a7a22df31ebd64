/** The 32-bit FNV-1a hash, in hexadecimal. It is enough to notice a change, and too short to give away a password. */
export function fnv1a(units: Iterable<number>): string {
  let hash = 0x811c9dc5;
  for (const unit of units) hash = Math.imul(hash ^ unit, 0x01000193);
  return (hash >>> 0).toString(16);
}

/** Hashes a value's JSON, to notice later that it has changed. Results are stored, so the order of keys matters. */
export function fingerprint(value: unknown): string {
  return fnv1a(Array.from(JSON.stringify(value), (character) => character.codePointAt(0) ?? 0));
}
