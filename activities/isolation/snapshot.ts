import type { Stored } from '../../core/base/kubernetes/objects.js';
import { namespaceOf } from '../../core/base/namespace.js';
import type { Settings } from '../../core/contract/settings.js';
import type { IsolationSnapshot } from '../../core/isolation/plan.js';
import { POLICY_NAME } from '../../core/isolation/policy.js';
import { type Setting, SETTING_SECRET } from '../../core/isolation/secret.js';
import { hasStatus } from '../clients/kubernetes/errors.js';
import { NAMESPACES, NETWORK_POLICIES, SECRETS } from '../clients/kubernetes/resources.js';
import type { Watches } from '../clients/kubernetes/watches.js';
import { settingOf } from './secret.js';

const named = (name: string): string => `metadata.name=${name}`;

const trim = <T extends Stored<object>>(object: T): T => ({
  ...object,
  metadata: { ...object.metadata, managedFields: undefined, annotations: undefined },
});

/** Watches the setting's Secret. It is selected by name, so that a Role for this one Secret is enough. */
async function watchSetting(watches: Watches, namespace: string): Promise<() => Setting> {
  try {
    const secrets = await watches.informer(SECRETS, { namespace, fieldSelector: named(SETTING_SECRET) });
    return () => settingOf(secrets.items[0]);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return () => ({ state: 'unreadable', podCidrs: [], problem: error.message });
  }
}

/** Watches the setting, the namespaces and the policies. The returned function gives their latest state. */
export async function watchIsolation(watches: Watches, settings: Settings): Promise<() => IsolationSnapshot> {
  const [setting, namespaces, policies] = await Promise.all([
    watchSetting(watches, namespaceOf(settings)),
    watches.informer(NAMESPACES, { trim }),
    watches.informer(NETWORK_POLICIES, { fieldSelector: named(POLICY_NAME), trim }),
  ]);
  return () => ({ settings, setting: setting(), namespaces: namespaces.items, policies: policies.items });
}
