import { isZero, keyText, settingsOf, valueText, type Key, type Setting, type Table } from './toml.js';

const HIDDEN = '(hidden)';

const isSecret = (key: Key): boolean =>
  key.some((part) => /^(auths?|headers?|env)$/i.test(part)) || /passw|token|secret|credential/i.test(key.at(-1) ?? '');

const hideUserInfo = (text: string): string => text.replace(/(\w:\/\/)[^\s/]*@/g, `$1${HIDDEN}@`);

export function settingText({ key, value }: Setting): string {
  return hideUserInfo(`${keyText(key)} = ${isSecret(key) && !isZero(value) ? HIDDEN : valueText(value)}`);
}

export function secretsIn(table: Table): string[] {
  return settingsOf(table)
    .filter(({ key, value }) => isSecret(key) && !isZero(value))
    .flatMap(({ value }) => [value].flat().map(String));
}

/** Hides secrets in what another program printed, also where it quoted them. */
export function hideSecrets(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret !== '')
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)])
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), hideUserInfo(text));
}
