import { HIDDEN, hideUserInfo } from '../base/secrets.js';
import { isZero, type Key, keyText, type Setting, settingsOf, type Table, valueText } from './toml.js';

const isSecret = (key: Key): boolean =>
  key.some((part) => /^(auths?|headers?|env)$/i.test(part)) || /passw|token|secret|credential/i.test(key.at(-1) ?? '');

/** Formats a setting as `key = value`, with secrets hidden. */
export function settingText({ key, value }: Setting): string {
  return hideUserInfo(`${keyText(key)} = ${isSecret(key) && !isZero(value) ? HIDDEN : valueText(value)}`);
}

/** The values of a table's secret settings. */
export function secretsIn(table: Table): string[] {
  return settingsOf(table)
    .filter(({ key, value }) => isSecret(key) && !isZero(value))
    .flatMap(({ value }) => [value].flat().map(String));
}
