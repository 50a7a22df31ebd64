import type { Plan } from './plan.js';

/** In seconds. */
export interface Heartbeat {
  /** How often a simulated node renews its Lease. */
  every: number;
  /** How long the control plane waits for any node's. */
  grace: number;
}

/** Past 100 nodes it slows with their count, since the Leases of 1,000 would keep much of a core busy. */
export function heartbeatOf({ nodes }: Plan): Heartbeat {
  const scale = Math.max(nodes.length / 100, 1);
  return { every: 15 * scale, grace: Math.ceil(50 * scale) };
}
