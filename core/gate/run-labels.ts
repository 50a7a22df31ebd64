import type { Fence } from './lock.js';

const NODE_LABEL = 'haulout/node-uid';
const RUN_LABEL = 'haulout/run-id';

/** Whatever a run must clean up carries these labels, so that it can be found even after the run was terminated. */
export const runLabels = ({ uid, run }: Fence): Record<string, string> => ({
  [NODE_LABEL]: uid,
  [RUN_LABEL]: run.runId,
});

export const NO_RUN_LABELS = { [NODE_LABEL]: null, [RUN_LABEL]: null };

export const leftByRun = (runId: string): string => `${RUN_LABEL}=${runId}`;

export const leftByOthers = ({ uid, run }: Fence): string => `${NODE_LABEL}=${uid},${RUN_LABEL}!=${run.runId}`;
