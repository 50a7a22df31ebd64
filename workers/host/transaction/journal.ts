import { HauloutError } from '../../../core/base/errors.js';
import { type Journal, journalSchema } from '../../../core/host/journal.js';
import type { HostRequest } from '../../../core/host/request.js';
import type { Machine } from '../machine/machine.js';

export const journalPath = (machine: Machine): string => machine.statePath('journal.json');

export function readJournal(machine: Machine): Journal {
  const text = machine.files.read(journalPath(machine)) ?? '{"format":1}';
  try {
    return journalSchema.parse(JSON.parse(text));
  } catch {
    const message = `${journalPath(machine)} is damaged or from a newer Haulout, so what has run here is unknown.`;
    throw new HauloutError('BrokenState', message);
  }
}

/** Only under the lock. */
export function updateJournal(machine: Machine, fields: Partial<Journal>): void {
  machine.files.write(journalPath(machine), `${JSON.stringify({ ...readJournal(machine), ...fields })}\n`);
}

export function updateStep(machine: Machine, fields: Partial<NonNullable<Journal['step']>>): void {
  const { step } = readJournal(machine);
  if (step) updateJournal(machine, { step: { ...step, ...fields } });
}

/** The boot in which an earlier attempt at this request began its command or reboot. */
export function begunIn(machine: Machine, { fence, preflight }: HostRequest): string | undefined {
  return fence && !preflight ? readJournal(machine).step?.begunIn : undefined;
}
