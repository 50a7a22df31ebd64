import { readFileSync } from 'node:fs';
import type { Layout } from './layout.js';

export const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;

/** What real nodes are made of. */
export interface Machines {
  cgroups: Cgroup[];
  busybox: string;
  cniFolder: string;
  /** Installed on each node. */
  programs: string[];
}

/** All that is decided before the sandbox's processes start. Each of them reads it. */
export interface Plan {
  nodes: string[];
  worker: boolean;
  audit?: boolean;
  apiPort: number;
  simulatorPort: number;
  programs: Record<(typeof CONTROL_PLANE)[number] | 'kubectl' | 'temporal', string>;
  /** Absent where the nodes are simulated. */
  machines?: Machines;
  whySimulated?: string;
}

export function readPlan(layout: Layout): Plan {
  return JSON.parse(readFileSync(layout.plan, 'utf8')) as Plan;
}

/** The sandbox's cgroup in one hierarchy. Each node gets a child of it. */
export interface Cgroup {
  path: string;
  /** Those of a v1 hierarchy, as /proc/self/cgroup lists them. Empty on v2. */
  controllers: string;
}
