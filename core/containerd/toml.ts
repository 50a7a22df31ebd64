// Reads, writes and compares TOML tables.
import { parse, stringify, TomlError } from 'smol-toml';
import { isFields, ownValue } from '../base/object.js';

export type Table = Record<string, unknown>;
/** The path to a value, one table name after another. */
export type Key = readonly string[];

export function isTable(value: unknown): value is Table {
  return isFields(value) && !(value instanceof Date);
}

/** Parses TOML. Integers become bigints, so that 1 and 1.0 are written back as they were. */
export function parseToml(text: string): { table: Table } | { problem: string } {
  try {
    return { table: parse(text.replace(/^\uFEFF/, ''), { integersAsBigInt: true }) };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the message quotes the file, which may hold a password.
    const [cause = ''] = error.message.replace('Invalid TOML document: ', '').split('\n');
    return { problem: `is not valid TOML: line ${error.line}, column ${error.column}: ${cause}` };
  }
}

export const writeToml = (table: Table): string => `${stringify(table, { numbersAsFloat: true }).trim()}\n`;

export function valueAt(root: unknown, key: Key): unknown {
  return key.reduce((value, part) => (isTable(value) ? ownValue(value, part) : undefined), root);
}

export function tableAt(root: unknown, key: Key): Table {
  const value = valueAt(root, key);
  return isTable(value) ? value : {};
}

export function textAt(root: unknown, key: Key): string {
  const value = valueAt(root, key);
  return typeof value === 'string' ? value : '';
}

export function listAt(root: unknown, key: Key): string[] {
  const value = valueAt(root, key);
  return Array.isArray(value) ? value.map(String) : [];
}

/** A copy of a table with one value set. */
export function withValue(root: Table, [part, ...rest]: Key, value: unknown): Table {
  if (part === undefined) return root;
  return { ...root, [part]: rest.length === 0 ? value : withValue(tableAt(root, [part]), rest, value) };
}

export interface Setting {
  key: Key;
  value: unknown;
}

/** Every value that is not a table, sorted by key. */
export function settingsOf(value: unknown, key: Key = []): Setting[] {
  if (!isTable(value)) return [{ key, value }];
  return Object.keys(value)
    .sort()
    .flatMap((part) => settingsOf(value[part], [...key, part]));
}

export const keyText = (key: Key): string =>
  key.map((part) => (/^[\w-]+$/.test(part) ? part : JSON.stringify(part))).join('.');

/** Formats a value on one line. Equal values give equal text, so this also serves to compare them. */
export function valueText(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(valueText).join(', ')}]`;
  if (!isTable(value)) return typeof value === 'string' ? JSON.stringify(value) : String(value);
  const fields = settingsOf(value).map((setting) => `${keyText(setting.key)} = ${valueText(setting.value)}`);
  return `{${fields.join(', ')}}`;
}

/** Whether a value is Go's zero value, which a setting has when nobody set it. */
export const isZero = (value: unknown): boolean =>
  ['""', '0', 'false', '[]', '{}', 'null', 'undefined'].includes(valueText(value));

/** Whether a key is `parent`, or inside it. */
export const isBelow = (key: Key, parent: Key): boolean => parent.every((part, index) => key[index] === part);
