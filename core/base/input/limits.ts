export const MAX_FILE_BYTES = 256 * 1024;
export const MAX_DEPTH = 32;
export const MAX_VALUES = 50_000;
export const MAX_ALIASES = 1000;

export function tooDeep(value: unknown, room: number = MAX_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return room === 0 || Object.values(value).some((child) => tooDeep(child, room - 1));
}
