import { HauloutError } from '../../../core/base/errors.js';
import type { RequestFor } from '../../../core/host/request.js';
import { type HostResult, refusal, resultOf } from '../../../core/host/result.js';
import type { MachineSettings } from '../../../core/host/settings.js';
import type { Machine } from '../machine/machine.js';
import { howItEnded, lastLine } from '../machine/process.js';
import { begunIn, updateStep } from '../transaction/journal.js';

function usualSentinel(machine: Machine): NonNullable<MachineSettings['rebootSentinel']> {
  const command = machine.find('needs-restarting') ? ['needs-restarting', '-r'] : undefined;
  return { files: ['/run/reboot-required', '/var/run/reboot-required'], command, exitCode: 1 };
}

async function isRequired(machine: Machine): Promise<boolean> {
  const { files, command, exitCode } = machine.settings.rebootSentinel ?? usualSentinel(machine);
  if (files.some((path) => machine.files.stat(path))) return true;
  if (!command) return false;
  const exit = await machine.run(command, 300);
  if (exit.code !== null && !exit.timedOut) return exit.code === exitCode;
  throw new HauloutError(
    'RebootFailed',
    `${command.join(' ')} ${howItEnded(exit)}, so the need for a reboot is unknown.`,
  );
}

/** Asking again within the same boot is safe: however often it is asked, that boot ends once. */
export async function reboot(machine: Machine, request: RequestFor<'reboot'>): Promise<HostResult> {
  const { rebootCommand } = machine.settings;
  const bootId = machine.bootId();
  const begun = begunIn(machine, request);
  if ((begun ?? request.fromBootId ?? bootId) !== bootId) return resultOf({ reboot: 'done' });
  const missing = machine.missing(rebootCommand[0]);
  if (missing.length > 0) return refusal(missing);
  if (request.ifRequired && begun === undefined && !(await isRequired(machine)))
    return resultOf({ reboot: 'not-required' });
  if (request.preflight) return resultOf({ reboot: 'required' });

  if (request.fence) updateStep(machine, { begunIn: bootId });
  const exit = await machine.run(rebootCommand);
  // The shutdown itself may kill the command, or keep it waiting.
  if (exit.code === 0 || exit.code === null) return resultOf({ reboot: 'requested' });
  const message = `${rebootCommand.join(' ')} ${howItEnded(exit)}: ${lastLine(exit.tail)}`;
  return resultOf({ error: { type: 'RebootFailed', message } });
}
