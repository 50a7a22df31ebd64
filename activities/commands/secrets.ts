import { HauloutError } from '../../core/base/errors.js';
import type { SecretKeys } from '../../core/commands/secrets.js';
import type { SecretKey } from '../../core/commands/settings.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { SECRETS } from '../clients/kubernetes/resources.js';
import type { KubernetesContext } from '../runtime/context.js';

export interface SecretValues {
  of: (key: SecretKey) => string;
  all: string[];
}

/** Reads keys of Secrets. The values must never be returned from an activity, or they would enter the history. */
export async function readSecrets(api: KubernetesApi, wanted?: SecretKeys): Promise<SecretValues> {
  const { namespace = '', keys = [] } = wanted ?? {};
  const values = new Map<string, string>();
  for (const { secret, key } of keys) {
    const data = (await api.get(SECRETS, { namespace, name: secret }))?.data ?? {};
    if (!Object.hasOwn(data, key)) {
      throw new HauloutError('BadSecret', `There is no Secret ${namespace}/${secret} with the key ${key}.`);
    }
    const text = Buffer.from(data[key] ?? '', 'base64').toString();
    values.set(`${secret}/${key}`, text.replace(/\r?\n$/, ''));
  }
  return { of: ({ secret, key }) => values.get(`${secret}/${key}`) ?? '', all: [...values.values()] };
}

/** Fails if a Secret or key that a command needs is missing. */
export async function checkSecrets({ api }: KubernetesContext, input: { secrets: SecretKeys }): Promise<void> {
  await readSecrets(api, input.secrets);
}
