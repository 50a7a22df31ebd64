import type { Settings } from '../../core/contract/settings.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import type { Runs } from '../clients/temporal/runs.js';

/** What an activity gets beside its input. `api` ends with the activity. */
export interface ActivityContext {
  api: KubernetesApi;
  runs: Runs;
  settings: () => Promise<Settings>;
  /** The UID of the worker's cluster. */
  cluster: string;
}
