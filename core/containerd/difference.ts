import { listSome } from '../base/text.js';
import { settingText } from './redact.js';
import { isZero, type Key, keyText, settingsOf, type Table, valueAt, valueText } from './toml.js';

/** Compares as Go would, to which a setting that is absent is the same as one that is zero. */
export const isSameValue = (a: unknown, b: unknown): boolean =>
  valueText(a) === valueText(b) || (isZero(a) && isZero(b));

/** The keys whose values differ. */
export function changedKeys(before: Table, after: Table): Key[] {
  const keys = new Map([...settingsOf(before), ...settingsOf(after)].map(({ key }) => [keyText(key), key]));
  return [...keys.values()].filter((key) => !isSameValue(valueAt(before, key), valueAt(after, key)));
}

/** A line for each setting that goes (-) or comes (+), with secrets hidden. */
export function differences(before: Table, after: Table): string[] {
  const line = (sign: string, table: Table, key: Key): string[] => {
    const value = valueAt(table, key);
    return value === undefined ? [] : [`${sign} ${settingText({ key, value })}`];
  };
  return changedKeys(before, after).flatMap((key) => [...line('-', before, key), ...line('+', after, key)]);
}

export const listKeys = (keys: Key[]): string => listSome(keys.map(keyText), 5);
