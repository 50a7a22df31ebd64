export const HIDDEN = '(hidden)';

/** Hides the user and password of every URL in a text. */
export const hideUserInfo = (text: string): string => text.replace(/(\w:\/\/)[^\s/]*@/g, `$1${HIDDEN}@`);

/** Hides secrets in what another program printed, also where it quoted them. */
export function hideSecrets(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret !== '')
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)])
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), hideUserInfo(text));
}
