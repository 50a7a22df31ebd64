import { restartRuntimeInput } from '../core/contract/inputs.js';
import type { RunRecord } from '../core/contract/record.js';
import { restartContainerd } from './steps/containerd.js';
import { changeContainerdInService } from './steps/in-service.js';

/** Restarts containerd on a node that stays in service, unless its configuration is broken. */
export function restartRuntime(input?: unknown): Promise<RunRecord> {
  return changeContainerdInService('restart', restartRuntimeInput, input, restartContainerd);
}
