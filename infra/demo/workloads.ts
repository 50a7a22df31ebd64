import type { KubernetesApi } from '../../activities/clients/kubernetes/api.js';
import {
  BUDGETS,
  DAEMON_SETS,
  DEPLOYMENTS,
  NAMESPACES,
  PODS,
  resource,
} from '../../activities/clients/kubernetes/resources.js';
import { isReady, type KubePod } from '../../core/base/kubernetes/objects.js';
import { waitFor } from '../temporal/wait.js';

const REPLICAS = 6;
const SERVE = "while true; do printf 'HTTP/1.0 200 OK\\r\\n\\r\\nok\\n' | nc -l -p 8080; done";

/** Deploys a web service with a budget, and a DaemonSet. Gives the web pods once all are Ready. */
export async function deploy(api: KubernetesApi, namespace: string, image: string): Promise<KubePod[]> {
  const workload = (app: string, script: string, more: object = {}): object => ({
    metadata: { name: app },
    spec: {
      ...more,
      selector: { matchLabels: { app } },
      template: {
        metadata: { labels: { app } },
        spec: { terminationGracePeriodSeconds: 1, containers: [{ name: app, image, command: ['sh', '-c', script] }] },
      },
    },
  });
  const web = { metadata: { name: 'web' } };
  await api.create(NAMESPACES, {}, { metadata: { name: namespace } });
  await api.create(DEPLOYMENTS, { namespace }, workload('web', SERVE, { replicas: REPLICAS }));
  await api.create(
    resource('v1', 'services'),
    { namespace },
    { ...web, spec: { selector: { app: 'web' }, ports: [{ port: 8080 }] } },
  );
  await api.create(
    BUDGETS,
    { namespace },
    { ...web, spec: { maxUnavailable: 1, selector: { matchLabels: { app: 'web' } } } },
  );
  await api.create(DAEMON_SETS, { namespace }, workload('log-agent', 'sleep 86400'));
  return waitFor('the pods to be Ready', async () => {
    const { items } = await api.list(PODS, { namespace });
    const pods = items.filter(({ metadata }) => metadata.labels?.app === 'web');
    return pods.length === REPLICAS && items.length > REPLICAS && items.every(isReady) && pods;
  });
}

/** One line that shows where the web pods are: ● is Ready, ○ starting and ✕ leaving. */
export function placement(nodes: string[], pods: KubePod[]): string {
  const mark = (pod: KubePod): string => (pod.metadata.deletionTimestamp ? '✕' : isReady(pod) ? '●' : '○');
  const marks = (node: string): string =>
    pods
      .filter(({ spec }) => spec?.nodeName === node)
      .map(mark)
      .sort()
      .reverse()
      .join('');
  return nodes
    .map((node) => `${node} ${marks(node).padEnd(REPLICAS)}`)
    .join('  ')
    .trimEnd();
}
