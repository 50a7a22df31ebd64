// The sandbox: a throwaway Kubernetes cluster with Temporal and a worker, as plain processes on one Linux machine.
// lifecycle.ts decides on a Plan and launches supervisor.ts, which runs Temporal, the worker and cluster.ts. That runs
// the control plane and the nodes: real kubelets in namespaces (real/), or simulated ones (simulated/).

export { defaultHome } from './layout.js';
export { openSandbox, type SandboxOptions, startSandbox, stopSandbox } from './lifecycle.js';
export { checkNodeCount } from './limits.js';
export { attachToNode, execOnNode } from './real/exec.js';
export { loadImage } from './real/image.js';
export type { Sandbox } from './sandbox.js';
