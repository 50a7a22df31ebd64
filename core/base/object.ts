/** A JSON object whose values have not been checked. */
export type Fields = Record<string, unknown>;

/** Whether a value is an object or a list. */
export const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

export const isFields = (value: unknown): value is Fields => isObject(value) && !Array.isArray(value);

/** Looks a key up, but not in the prototype: a user's key may well be `constructor`. */
export const ownValue = <T>(record: Record<string, T> | undefined, key: string): T | undefined =>
  record && Object.hasOwn(record, key) ? record[key] : undefined;

/** Parses JSON. Undefined where it is damaged. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
