// What each namespace needs, decided on plain data.
import { mergePatch } from '../base/kubernetes/merge-patch.js';
import type { Stored } from '../base/kubernetes/objects.js';
import { namespaceOf } from '../base/namespace.js';
import { compareText } from '../base/text.js';
import { isOurs, newPolicy, type Policy, policySpec } from './policy.js';
import { type Setting, SETTING_SECRET } from './secret.js';
import { isolationLabelOf, type IsolationSettings } from './settings.js';
import type { IsolationSummary } from './status.js';

export interface IsolationSnapshot {
  settings: IsolationSettings;
  setting: Setting;
  namespaces: Stored<object>[];
  /** Those that have our name, whoever owns them. */
  policies: Policy[];
}

/** Each is conditional: a create on there being none, and the others on the version that was read. */
export type PolicyWrite = { namespace: string } & (
  | { verb: 'create' | 'patch'; body: object; spec: object }
  | { verb: 'delete'; preconditions: { uid: string; resourceVersion: string } }
);

/** `spec` is undefined for a namespace that is to have no policy of ours. */
function decide(namespace: string, policy: Policy | undefined, spec: object | undefined): PolicyWrite | undefined {
  if (!policy) return spec && { namespace, verb: 'create', body: newPolicy(spec), spec };
  if (!isOurs(policy)) return undefined;
  const { uid, resourceVersion, ownerReferences, deletionTimestamp } = policy.metadata;
  if (!spec)
    return deletionTimestamp ? undefined : { namespace, verb: 'delete', preconditions: { uid, resourceVersion } };
  const change = mergePatch(policy.spec, spec);
  if (change === undefined && !ownerReferences) return undefined;
  return {
    namespace,
    verb: 'patch',
    body: { metadata: { resourceVersion, ownerReferences: null }, spec: change },
    spec,
  };
}

/** The newest namespaces come first, so that one made during a long sweep does not wait for its end. */
export function planIsolation(view: IsolationSnapshot): { writes: PolicyWrite[]; survey: IsolationSummary } {
  const { settings, setting } = view;
  const own = namespaceOf(settings);
  const label = isolationLabelOf(settings);
  const spec = setting.state === 'enabled' ? policySpec(setting.podCidrs, label) : undefined;
  const policies = new Map(view.policies.map((policy) => [policy.metadata.namespace, policy]));
  const names = view.namespaces
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .sort((a, b) => compareText(b.metadata.creationTimestamp ?? '', a.metadata.creationTimestamp ?? ''))
    .map(({ metadata }) => metadata.name);
  const exempt = (name: string): boolean => name === own || name.startsWith('kube-');
  const ordered = setting.state === 'enabled' || setting.state === 'disabled';
  const writes = ordered
    ? names.flatMap((name) => decide(name, policies.get(name), exempt(name) ? undefined : spec) ?? [])
    : [];
  const present = names.flatMap((name) => policies.get(name) ?? []);
  const foreign = present.filter((policy) => !isOurs(policy)).map(({ metadata }) => metadata.namespace ?? '');
  const survey = {
    ...setting,
    secret: `${own}/${SETTING_SECRET}`,
    label: Object.entries(label).flat().join('='),
    namespaces: names.filter((name) => !exempt(name)).length,
    policies: present.length - foreign.length,
    pending: writes.length,
    foreign: foreign.sort(compareText),
  };
  return { writes, survey };
}
