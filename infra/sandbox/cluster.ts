// The process that runs the control plane and the nodes. With real nodes it is PID 1 of namespaces of its own.
import { apiServer, controllers, etcd } from './control-plane.js';
import { sandboxProgram } from './layout.js';
import { readPlan } from './plan.js';
import { ownLayout } from './processes.js';
import { apiServing } from './readiness.js';
import { delegate, makeCgroup } from './real/cgroups.js';
import { buildNetwork } from './real/network.js';
import { bootNode } from './real/power.js';
import { relayInside } from './real/relay.js';
import { die, keepAlive, keepRunning, type Service } from './service.js';

const layout = ownLayout();
const plan = readPlan(layout);
const startService = (service: Service): void => void keepRunning(layout, service).catch(die);

async function start(): Promise<void> {
  const { machines } = plan;
  if (machines) {
    for (const cgroup of machines.cgroups) {
      makeCgroup(cgroup);
      if (!cgroup.controllers) delegate(cgroup.path);
    }
    buildNetwork(machines);
    relayInside(plan.apiPort);
  }
  startService(etcd(plan));
  startService(apiServer(layout, plan));
  // A client that starts too early backs off, and is ready later than one that waited.
  await apiServing(layout.kubeconfig);
  controllers(layout, plan).forEach(startService);
  startService({ name: 'simulated-kubelet', argv: sandboxProgram('simulated/main') });
  if (!machines) return;
  await Promise.all(
    plan.nodes.map((node, index) => keepAlive(layout, node, () => bootNode(layout, machines, node, index))),
  );
}

await start().catch(die);
