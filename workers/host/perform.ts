import { codeOf, HauloutError, messageOf } from '../../core/base/errors.js';
import { decideFencedRequest } from '../../core/host/journal.js';
import type { HostRequest } from '../../core/host/request.js';
import { type HostResult, refusal, resultOf } from '../../core/host/result.js';
import { Machine, type Reach } from './machine/machine.js';
import { startTimeOf } from './machine/process.js';
import { boot } from './operations/boot.js';
import { runCommand } from './operations/command.js';
import { inspect } from './operations/inspect.js';
import { reboot } from './operations/reboot.js';
import { applyRegistry } from './operations/registry-apply.js';
import { applyRuntime } from './operations/runtime-apply.js';
import { checkRuntime } from './operations/runtime-check.js';
import { restartRuntime } from './operations/runtime-restart.js';
import { readJournal, updateJournal, updateStep } from './transaction/journal.js';
import { withLock } from './transaction/lock.js';
import { undoInterrupted } from './transaction/transaction.js';

function operate(machine: Machine, request: HostRequest): Promise<HostResult> {
  switch (request.operation) {
    case 'runtime-check':
      return checkRuntime(machine, request);
    case 'runtime-apply':
      return applyRuntime(machine, request);
    case 'runtime-restart':
      return restartRuntime(machine, request);
    case 'registry-apply':
      return applyRegistry(machine, request);
    case 'boot':
      return boot(machine, request);
    case 'command':
      return runCommand(machine, request);
    case 'reboot':
      return reboot(machine, request);
    case 'inspect':
      return inspect(machine);
  }
}

/** A HauloutError is only ever thrown before a change. Anything else may have come at any point. */
export function failureOf(error: unknown): HostResult {
  if (error instanceof HauloutError) return refusal([{ type: error.type, message: error.message }]);
  const hint = codeOf(error) === 'EACCES' ? ' The host program needs root.' : '';
  return resultOf({ error: { type: 'HostError', message: `${messageOf(error)}.${hint}` } });
}

async function operateLocked(machine: Machine, request: HostRequest): Promise<HostResult> {
  const journal = readJournal(machine);
  const decision = request.fence ? decideFencedRequest(journal, request.fence, request.operation) : { journal };
  if ('result' in decision) return decision.result;
  const { command } = journal;
  if (command?.bootId === machine.bootId() && startTimeOf(command.pid) === command.startTime) {
    throw new HauloutError('HostBusy', `An earlier command is still running, as process ${command.pid}.`);
  }
  if (decision.journal !== journal) updateJournal(machine, decision.journal);

  const mayRestart = 'restart' in request ? request.restart : request.operation !== 'boot';
  const undone = await undoInterrupted(machine, mayRestart);
  const outcome = undone.error ? undone : await operate(machine, request);
  const result = { ...outcome, warnings: [...undone.warnings, ...outcome.warnings] };
  // A run puts it on the Node, and would otherwise need a second pod for it.
  if (request.fence && !result.error && /^(runtime|registry)-/.test(request.operation)) {
    result.digest = (await inspect(machine).catch(failureOf)).digest;
  }
  // Only the next boot ID settles a reboot.
  const settled = request.operation !== 'reboot' || result.reboot === 'done' || result.reboot === 'not-required';
  if (request.fence && settled) updateStep(machine, { result });
  return result;
}

async function change(machine: Machine, request: HostRequest): Promise<HostResult> {
  // As a hook of containerd's service, boot also runs inside the restart that the lock's holder is waiting for.
  const isHook = request.operation === 'boot';
  try {
    return await withLock(machine, !isHook, () => operateLocked(machine, request));
  } catch (error) {
    if (isHook && error instanceof HauloutError && error.type === 'HostBusy')
      return resultOf({ warnings: [error.message] });
    throw error;
  }
}

/** Carries out one request on this machine. A refusal or failure is in the result, and is never thrown. */
export async function perform(request: HostRequest, reach: Reach): Promise<HostResult> {
  const machine = new Machine(reach, request.settings);
  const readOnly = request.preflight || request.operation === 'runtime-check' || request.operation === 'inspect';
  try {
    const bootId = machine.bootId();
    // A preflight also finds the damaged journal that would stop the step.
    if (request.preflight) readJournal(machine);
    const work = readOnly ? operate(machine, request) : change(machine, request);
    return { ...(await work.catch(failureOf)), bootId };
  } catch (error) {
    return failureOf(error);
  }
}
