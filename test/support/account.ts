import { readFileSync } from 'node:fs';
import { resource } from '../../activities/clients/kubernetes/resources.js';
import { unique } from './workloads.js';

const ROLES = resource('rbac.authorization.k8s.io/v1', 'clusterroles');

/** A service account with no permissions. `env` makes a worker use it, and `grant` gives it a list of needs. */
export async function createAccount(world, namespace) {
  await world.meddle('create', 'serviceaccount', 'worker', '-n', namespace);
  const config = JSON.parse(readFileSync(world.env.KUBECONFIG, 'utf8'));
  config.users[0].user = { token: (await world.kubectl('create', 'token', 'worker', '-n', namespace)).stdout.trim() };
  return {
    env: { KUBECONFIG: world.file('worker.json', JSON.stringify(config)) },
    async grant(needs) {
      const name = unique('role');
      const rules = needs.map(({ verbs, resource: { group, plural }, subresource, name: only }) => ({
        verbs,
        apiGroups: [group],
        resources: [subresource ? `${plural}/${subresource}` : plural],
        resourceNames: only && [only],
      }));
      await world.api.create(ROLES, {}, { metadata: { name }, rules });
      const binding = [`--clusterrole=${name}`, `--serviceaccount=${namespace}:worker`];
      await world.meddle('create', 'clusterrolebinding', name, ...binding);
    },
  };
}
