import { applyRuntimeInput } from '../core/contract/inputs.js';
import type { RunRecord } from '../core/contract/record.js';
import { applyHandlers } from './steps/containerd.js';
import { changeContainerdInService } from './steps/in-service.js';

/** Adds, changes or removes containerd's runtime handlers on a node that stays in service. */
export function applyRuntime(input?: unknown): Promise<RunRecord> {
  return changeContainerdInService('runtime', applyRuntimeInput, input, (run, { runtime }) =>
    applyHandlers(run, runtime),
  );
}
