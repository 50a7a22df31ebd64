import type { IsolationView } from '../../../core/isolation/plan.js';
import { POLICY_NAME } from '../../../core/isolation/policy.js';
import { type Setting, SETTING_SECRET } from '../../../core/isolation/setting.js';
import type { Stored } from '../../../core/kubernetes/objects.js';
import { namespaceOf, type Settings } from '../../../core/settings.js';
import { answered } from '../errors.js';
import { NAMESPACES, NETWORK_POLICIES, SECRETS } from '../resources.js';
import type { Watches } from '../watches.js';
import { settingOf } from './setting.js';

const named = (name: string): string => `metadata.name=${name}`;

const trim = <T extends Stored<object>>(object: T): T => ({
  ...object,
  metadata: { ...object.metadata, managedFields: undefined, annotations: undefined },
});

/** Selected by name, so that a Role for this one Secret is enough. */
async function watchSetting(watches: Watches, namespace: string): Promise<() => Setting> {
  try {
    const secrets = await watches.mirror(SECRETS, { namespace, fieldSelector: named(SETTING_SECRET) });
    return () => settingOf(secrets.items[0]);
  } catch (error) {
    if (!answered(error, 403)) throw error;
    return () => ({ state: 'unreadable', podCidrs: [], problem: error.message });
  }
}

/** Follows the setting, the namespaces and the policies. The function gives them as they are now. */
export async function watchIsolation(watches: Watches, settings: Settings): Promise<() => IsolationView> {
  const [setting, namespaces, policies] = await Promise.all([
    watchSetting(watches, namespaceOf(settings)),
    watches.mirror(NAMESPACES, { trim }),
    watches.mirror(NETWORK_POLICIES, { fieldSelector: named(POLICY_NAME), trim }),
  ]);
  return () => ({ settings, setting: setting(), namespaces: namespaces.items, policies: policies.items });
}
