import { writeFileSync } from 'node:fs';
import type { Layout } from './layout.js';

const POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  omitManagedFields: true,
  rules: [
    {
      level: 'RequestResponse',
      verbs: ['create', 'update', 'patch', 'delete'],
      resources: [
        { group: '', resources: ['nodes', 'nodes/status', 'pods', 'pods/status', 'pods/eviction'] },
        { group: 'batch', resources: ['jobs', 'jobs/status'] },
        { group: 'apps', resources: ['deployments'] },
      ],
    },
  ],
};

const policyFile = (layout: Layout): string => layout.path('audit-policy.json');

export function writeAuditPolicy(layout: Layout): void {
  writeFileSync(policyFile(layout), JSON.stringify(POLICY));
}

/** The API server's flags for one log of the writes that a run could disturb a cluster with. */
export const auditFlags = (layout: Layout): Record<string, string | number> => ({
  'audit-policy-file': policyFile(layout),
  'audit-log-path': layout.log('audit'),
  // In megabytes. It is never to be rotated.
  'audit-log-maxsize': 100_000,
});
