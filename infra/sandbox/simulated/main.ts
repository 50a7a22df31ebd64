// The process that acts as the kubelet of every Node labelled as simulated. It keeps no state outside the API.
import { connectKubernetes, type Selection } from '../../../activities/clients/kubernetes/api.js';
import { Informer } from '../../../activities/clients/kubernetes/informer.js';
import { NODES, PODS, type Resource } from '../../../activities/clients/kubernetes/resources.js';
import type { Stored } from '../../../core/base/kubernetes/objects.js';
import { SIMULATED_LABEL } from '../../../core/host/pod.js';
import { run } from '../../programs/command.js';
import { listen } from '../../temporal/ports.js';
import { heartbeatOf, readPlan } from '../plan.js';
import { ownLayout } from '../processes.js';
import { die } from '../service.js';
import { logServer } from './logs.js';
import { SimulatedNodes } from './nodes.js';
import { SimulatedPods } from './pods.js';

const layout = ownLayout();
const plan = readPlan(layout);
const api = connectKubernetes({ kubeconfig: layout.kubeconfig });

/** Lists a resource and passes each object, and then each change, to the observer. Resolves after the list. */
async function follow<T extends Stored<object>>(
  resource: Resource<T>,
  selectors: Selection,
  observer: { observe(object: T, deleted: boolean): void },
): Promise<{ ended: Promise<void> }> {
  const informer = await Informer.load(api, resource, {
    ...selectors,
    trim: (object) => ({ ...object, metadata: { ...object.metadata, managedFields: undefined } }),
    onChange: (object, deleted) => observer.observe(object, deleted),
  });
  for (const object of informer.items) observer.observe(object, false);
  return { ended: informer.follow() };
}

async function simulateKubelets(): Promise<void> {
  const version = (await run([plan.programs['kube-apiserver'], '--version'])).replace('Kubernetes', '').trim();
  const kubelet = { version, port: plan.simulatorPort };
  const nodes = new SimulatedNodes(api, kubelet, heartbeatOf(plan), (name) => pods.syncNode(name));
  const pods: SimulatedPods = new SimulatedPods(api, nodes.byName);
  await listen(logServer(layout.tls, pods), plan.simulatorPort);
  // Pods first, so that every address in use is known before a new one is given out.
  const podWatch = await follow(PODS, { fieldSelector: 'spec.nodeName!=' }, pods);
  const nodeWatch = await follow(NODES, { labelSelector: `${SIMULATED_LABEL}=true` }, nodes);
  await Promise.all([podWatch.ended, nodeWatch.ended]);
}

await simulateKubelets().catch(die);
