import { asPreflight, commandCall, type HostCall, registryCall } from '../host/call.js';
import type { PlannedStep } from './plan.js';

/** Undefined for a step that does not touch the host. */
export function preflightCallOf({ step: { runtime, registry, reboot }, command }: PlannedStep): HostCall | undefined {
  if (runtime) return asPreflight({ request: { operation: 'runtime-apply', runtime } });
  if (registry) return asPreflight(registryCall(registry));
  if (reboot) return asPreflight({ request: { operation: 'reboot' } });
  return command?.host && asPreflight(commandCall(command.host, command));
}

/** What installing or upgrading something cures. A file that is broken or someone else's is never left to chance. */
const INSTALLABLE = ['MissingBinary', 'MissingProgram', 'NotImported', 'UnsupportedContainerd'];

export const mayRepair = ({ step }: PlannedStep): boolean => Boolean(step.manual ?? step.command);

/** Whether a refusal that a preflight found may be gone by the time that its step runs. */
export function isCurable(type: string, { section }: PlannedStep, earlier: PlannedStep[]): boolean {
  if (type === 'HandlerInUse') return section !== 'before' || earlier.some(mayRepair);
  return INSTALLABLE.includes(type) && earlier.some(mayRepair);
}
