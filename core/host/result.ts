import { z } from 'zod';
import type { Failure } from '../base/errors.js';
import { flag } from '../base/input/fields.js';

const findingSchema = z.object({ type: z.string(), message: z.string() });

/** What the host program reports. */
export const hostResultSchema = z.object({
  error: findingSchema.optional().describe('Why the request was refused or failed. Absent when it succeeded.'),
  findings: z.array(findingSchema).describe("Every refusal, or a check's findings."),
  warnings: z.array(z.string()),
  changed: z.boolean().describe('Files were changed and stay so; in a preflight, they would be.'),
  restarted: z.boolean().describe('containerd was restarted; in a preflight, it would be.'),
  restartOwed: z.boolean().describe('containerd does not run with the change yet.'),
  files: z.array(z.string()).describe('The files that were written or removed.'),
  differences: z.array(z.string()).describe('Effective settings that go (-) and come (+), with secrets hidden.'),
  handlers: z.array(z.string()).optional().describe("Haulout's handlers that CRI has loaded and that have a binary."),
  command: z.object({ exitCode: z.int().nullable(), output: z.string() }).optional(),
  reboot: z.enum(['not-required', 'required', 'requested', 'done']).optional(),
  bootId: z.string().optional(),
  digest: z.string().optional().describe("Of containerd's effective configuration, without its secrets."),
  replayed: flag('The journal gave this result; nothing ran.'),
  truncated: flag("Shortened to fit a termination message; the pod's log has all of it."),
});
export type HostResult = z.output<typeof hostResultSchema>;

/** A result with these fields, which otherwise says that nothing happened. */
export function resultOf(fields: Partial<HostResult> = {}): HostResult {
  return {
    findings: [],
    warnings: [],
    changed: false,
    restarted: false,
    restartOwed: false,
    files: [],
    differences: [],
    ...fields,
  };
}

/** The result of a refused request. The first finding gives the error's type, and its message holds them all. */
export function refusal(findings: Failure[], outcome = 'Nothing was changed.'): HostResult {
  const message = [...findings.map((finding) => finding.message), outcome].join(' ');
  return resultOf({ error: { type: findings[0]?.type ?? 'Refused', message }, findings });
}
