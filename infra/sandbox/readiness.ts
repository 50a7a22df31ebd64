import { text } from 'node:stream/consumers';
import type { KubernetesApi } from '../../activities/clients/kubernetes/api.js';
import { NODES, PODS, resource } from '../../activities/clients/kubernetes/resources.js';
import { Transport } from '../../activities/clients/kubernetes/transport.js';
import { isFinished, isReady } from '../../core/base/kubernetes/objects.js';
import { waitFor } from '../temporal/wait.js';
import { SANDBOX_IMAGE } from './sandbox.js';

const SERVICE_ACCOUNTS = resource<object>('v1', 'serviceaccounts');
const CONFIG_MAPS = resource<object>('v1', 'configmaps');

/** It answers requests well before it is ready, and the controller manager gives up on it after ten seconds. */
export async function apiServing(kubeconfig: string): Promise<void> {
  const transport = new Transport({ kubeconfig });
  await waitFor('the API server', async () => {
    const response = await transport.send({ method: 'GET', path: '/readyz', signal: AbortSignal.timeout(15_000) });
    return (await text(response)) === 'ok';
  });
}

/** No pod is admitted without its service account, and none starts without the cluster's certificate. */
export async function podsAdmitted(api: KubernetesApi): Promise<void> {
  for (const namespace of ['default', 'kube-system']) {
    await waitFor('the controllers', () => api.get(SERVICE_ACCOUNTS, { namespace, name: 'default' }));
    await waitFor('the controllers', () => api.get(CONFIG_MAPS, { namespace, name: 'kube-root-ca.crt' }));
  }
}

/** A new node keeps its not-ready taint for a moment after it turns Ready. */
export async function nodesSchedulable(api: KubernetesApi, count: number): Promise<void> {
  const schedulable = async (): Promise<boolean> => {
    const { items } = await api.list(NODES);
    return items.filter((node) => isReady(node) && !node.spec?.taints?.length).length >= count;
  };
  await waitFor('the nodes to be Ready', schedulable, { everyMs: 100 + count * 2, timeoutMs: 120_000 + count * 200 });
}

/** A node can be Ready where no container starts, as with cgroups that runc can't use. */
export async function containersRun(api: KubernetesApi, nodeName: string): Promise<void> {
  const address = { namespace: 'kube-system', name: 'sandbox-self-test' };
  const containers = [{ name: 'test', image: SANDBOX_IMAGE, command: ['true'] }];
  const spec = { nodeName, containers, restartPolicy: 'Never', automountServiceAccountToken: false };
  await api.create(PODS, { namespace: address.namespace }, { metadata: address, spec });
  const { status } = await waitFor(
    `a first container on ${nodeName}`,
    async () => {
      const pod = await api.get(PODS, address);
      return pod && isFinished(pod) && pod;
    },
    { timeoutMs: 60_000 },
  );
  if (status?.phase !== 'Succeeded') {
    const reason = status?.containerStatuses?.[0]?.state?.terminated?.message ?? status?.message ?? 'no reason given';
    throw new Error(`A first container on ${nodeName} failed: ${reason}`);
  }
  await api.delete(PODS, address, { gracePeriodSeconds: 0 });
}
