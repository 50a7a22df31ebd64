import { applyRegistryInput } from '../core/contract/inputs.js';
import type { RunRecord } from '../core/contract/record.js';
import { applyMirrors } from './steps/containerd.js';
import { changeContainerdInService } from './steps/in-service.js';

/** Adds, changes or removes containerd's registry mirrors on a node that stays in service. */
export function applyRegistry(input?: unknown): Promise<RunRecord> {
  return changeContainerdInService('registry', applyRegistryInput, input, (run, { registry }) =>
    applyMirrors(run, registry),
  );
}
