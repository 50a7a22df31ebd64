import type { KubernetesApi } from '../clients/kubernetes/api.js';
import type { Runs } from '../clients/temporal/runs.js';

/** Finds what carries these labels, and gives for each thing the call that undoes it. Temporal may be down. */
export type LeftoverFinder = (
  api: KubernetesApi,
  labelSelector: string,
  runs?: Runs,
) => Promise<(() => Promise<unknown>)[]>;
