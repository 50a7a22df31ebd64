import type { KubernetesApi } from '../clients/kubernetes/api.js';
import type { Runs } from '../clients/temporal/runs.js';

/**
 * Finds one kind of thing that runs leave in the cluster, by the run's labels, and returns a function for each that
 * undoes it. `runs` is missing when Temporal is down.
 */
export type LeftoverFinder = (
  api: KubernetesApi,
  labelSelector: string,
  runs?: Runs,
) => Promise<(() => Promise<unknown>)[]>;
