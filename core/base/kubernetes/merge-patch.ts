import { isObject } from '../object.js';

/** The JSON merge patch (RFC 7386) that makes one value into another. Undefined where they are equal. */
export function mergePatch(from: unknown, to: unknown): unknown {
  if (!isObject(from) || !isObject(to)) return from === to ? undefined : (to ?? null);
  const changes = [...new Set([...Object.keys(from), ...Object.keys(to)])]
    .map((key) => [key, mergePatch(from[key], to[key])] as const)
    .filter(([, change]) => change !== undefined);
  if (changes.length === 0) return undefined;
  return Array.isArray(to) ? to : Object.fromEntries(changes);
}
