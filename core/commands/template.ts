// Placeholders such as {{node}}. A value is put in once, as text, and is never searched for placeholders itself.
import { isObject } from '../base/object.js';

export type Values = Record<string, string>;

const PLACEHOLDER = /\{\{\s*([A-Za-z]\w*)\s*\}\}/g;

export const placeholdersIn = (template: string): string[] =>
  [...template.matchAll(PLACEHOLDER)].map(([, name = '']) => name);

/** Replaces each placeholder in a text with its value. */
export const fill = (template: string, values: Values, encode: (value: string) => string = String): string =>
  template.replace(PLACEHOLDER, (_, name: string) => encode(values[name] ?? ''));

/** Fills every text in a structure, but not its keys. */
export function fillAll<T>(template: T, values: Values): T {
  if (typeof template === 'string') return fill(template, values) as T;
  if (Array.isArray(template)) return template.map((item: unknown) => fillAll(item, values)) as T;
  if (!isObject(template)) return template;
  return Object.fromEntries(Object.entries(template).map(([key, item]) => [key, fillAll(item, values)])) as T;
}

const SHELL = /(^|\/)(a|ba|da|k|z)?sh$/;

/** The arguments that are code: the program, and the script of a shell's `-c`. */
export function codeArgumentsOf(argv: string[]): string[] {
  const shell = argv.findIndex((word) => SHELL.test(word));
  const flag = argv.findIndex((word, index) => shell >= 0 && index > shell && /^-[a-z]*c[a-z]*$/.test(word));
  const script = flag < 0 ? undefined : argv.slice(flag + 1).find((word) => !word.startsWith('-'));
  return [...argv.slice(0, 1), ...(script === undefined ? [] : [script])];
}
