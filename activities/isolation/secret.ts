// The Secret that says whether isolation is on, and for which pod CIDRs.
import type { V1Secret } from '@kubernetes/client-node';
import type { Stored } from '../../core/base/kubernetes/objects.js';
import { parseSetting, type Setting, SETTING_KEY, SETTING_SECRET } from '../../core/isolation/secret.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { retryOnConflict } from '../clients/kubernetes/errors.js';
import { ensureNamespace } from '../clients/kubernetes/namespace.js';
import { SECRETS } from '../clients/kubernetes/resources.js';

export function settingOf(secret: Stored<V1Secret> | undefined): Setting {
  const encoded = secret?.data?.[SETTING_KEY];
  return parseSetting(encoded === undefined ? undefined : Buffer.from(encoded, 'base64').toString());
}

/** Saves the pod CIDRs. An empty list turns isolation off. The Secret's other keys stay. */
export function writeSetting(api: KubernetesApi, namespace: string, podCidrs: string[]): Promise<void> {
  const address = { namespace, name: SETTING_SECRET };
  const data = { [SETTING_KEY]: Buffer.from(podCidrs.join(',')).toString('base64') };
  return retryOnConflict(async () => {
    const secret = await api.get(SECRETS, address);
    if (!secret) {
      await ensureNamespace(api, namespace);
      await api.create(SECRETS, { namespace }, { metadata: { name: SETTING_SECRET }, data });
    } else if (secret.data?.[SETTING_KEY] !== data[SETTING_KEY]) {
      await api.patch(SECRETS, address, { metadata: { resourceVersion: secret.metadata.resourceVersion }, data });
    }
  });
}
