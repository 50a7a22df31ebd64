import { PROBE_NAMESPACE } from '../../core/checks/probe.js';
import { secretsOf } from '../../core/commands/secrets.js';
import { SETTING_SECRET } from '../../core/isolation/setting.js';
import type { Settings } from '../../core/settings.js';
import type { Api } from './api.js';
import * as r from './resources.js';

export interface Need {
  verbs: string[];
  resource: r.Resource<unknown>;
  namespace?: string;
  name?: string;
  subresource?: string;
}

const FOLLOW = ['list', 'watch'];

/** What a worker does in a cluster. A test runs the lifecycle with these and no more. */
export const NEEDS: Need[] = [
  { verbs: ['get', 'patch', ...FOLLOW], resource: r.NODES },
  { verbs: ['get', 'create'], resource: r.NAMESPACES },
  { verbs: ['create'], resource: r.EVENTS, namespace: 'default' },
  // The drain
  { verbs: ['delete', ...FOLLOW], resource: r.PODS },
  { verbs: ['create'], resource: r.PODS, subresource: 'eviction' },
  { verbs: FOLLOW, resource: r.BUDGETS },
  { verbs: ['list'], resource: r.DAEMON_SETS },
  { verbs: ['get'], resource: r.CLAIMS },
  { verbs: ['get'], resource: r.VOLUMES },
  { verbs: FOLLOW, resource: r.ATTACHMENTS },
  // Surge
  { verbs: ['get'], resource: r.REPLICA_SETS },
  { verbs: ['get', 'list', 'patch'], resource: r.DEPLOYMENTS },
  { verbs: ['list'], resource: r.AUTOSCALERS },
  // Checks. A profile's own namespace needs the same as the default one.
  { verbs: ['watch'], resource: r.DAEMON_SETS },
  { verbs: ['get'], resource: r.NODES, subresource: 'proxy' },
  { verbs: ['list', 'patch'], resource: r.NAMESPACES },
  { verbs: ['create'], resource: r.PODS, namespace: PROBE_NAMESPACE },
  { verbs: ['list'], resource: r.JOBS },
  { verbs: ['get', 'create', 'patch', 'delete', 'watch'], resource: r.JOBS, namespace: PROBE_NAMESPACE },
  { verbs: ['get'], resource: r.PODS, subresource: 'log', namespace: PROBE_NAMESPACE },
  { verbs: FOLLOW, resource: r.EVENTS, namespace: PROBE_NAMESPACE },
];

/** What `isolateNamespaces` adds. `namespace` is Haulout's own. */
export const isolationNeeds = (namespace: string): Need[] => [
  { verbs: FOLLOW, resource: r.SECRETS, namespace, name: SETTING_SECRET },
  { verbs: FOLLOW, resource: r.NAMESPACES },
  { verbs: ['create', 'patch', 'delete', ...FOLLOW], resource: r.NETWORK_POLICIES },
];

const jobNeeds = (namespace: string): Need[] => [
  { verbs: ['get', 'create', 'patch', 'delete', 'watch'], resource: r.JOBS, namespace },
  { verbs: ['get'], resource: r.PODS, subresource: 'log', namespace },
  { verbs: FOLLOW, resource: r.EVENTS, namespace },
];

/** What the host steps and commands of these settings add. */
export function stepNeeds({ host, commands = {} }: Settings): Need[] {
  const all = Object.values(commands);
  const secrets = all.flatMap((command) => secretsOf(command) ?? []);
  const needs = [
    ...(host?.enabled
      ? [...jobNeeds(host.namespace), { verbs: ['get', 'create', 'patch'], resource: r.RUNTIME_CLASSES }]
      : []),
    ...all.flatMap(({ job }) => (job ? jobNeeds(job.namespace) : [])),
    ...secrets.flatMap(({ namespace, keys }) =>
      keys.map(({ secret: name }) => ({ verbs: ['get'], resource: r.SECRETS, namespace, name })),
    ),
  ];
  return [...new Map(needs.map((need) => [JSON.stringify(need), need])).values()];
}

export async function missingPermissions(api: Api, needs: Need[] = NEEDS): Promise<string[]> {
  const missing: string[] = [];
  for (const { verbs, resource, ...address } of needs) {
    for (const verb of verbs) {
      const resourceAttributes = { verb, group: resource.group, resource: resource.plural, ...address };
      const { status } = await api.create(r.ACCESS_REVIEWS, {}, { spec: { resourceAttributes } });
      if (!status?.allowed) missing.push(r.permission(verb, resource, address));
    }
  }
  return missing;
}
