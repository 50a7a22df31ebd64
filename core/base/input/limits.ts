// The most that an input, a settings file or a .env file may hold.
import { isObject } from '../object.js';

export const MAX_FILE_BYTES = 256 * 1024;
export const MAX_DEPTH = 32;
export const MAX_VALUES = 50_000;
export const MAX_ALIASES = 1000;

/** Whether a parsed value has more than MAX_DEPTH levels of lists and objects. */
export function isTooDeep(value: unknown, levelsLeft: number = MAX_DEPTH): boolean {
  if (!isObject(value)) return false;
  return levelsLeft === 0 || Object.values(value).some((child) => isTooDeep(child, levelsLeft - 1));
}
