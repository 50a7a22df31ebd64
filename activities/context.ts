import type { Settings } from '../core/settings.js';
import type { Api } from './kubernetes/api.js';
import type { Runs } from './temporal/runs.js';

/** What an activity gets beside its input. `api` ends with the activity. */
export interface ActivityContext {
  api: Api;
  runs: Runs;
  settings: () => Promise<Settings>;
  /** The UID of the worker's cluster. */
  cluster: string;
}
