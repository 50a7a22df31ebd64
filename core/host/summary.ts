import type { HostRequest } from './request.js';
import type { HostResult } from './result.js';

/** Describes for a person the result of a check or change of containerd that did not fail. */
export function summaryOf(
  { operation, preflight }: Pick<HostRequest, 'operation' | 'preflight'>,
  result: HostResult,
): string {
  if (operation === 'runtime-check') {
    return result.findings.map(({ type, message }) => `${type}: ${message}`).join('\n') || 'No findings.';
  }
  const lines = [
    ...result.differences,
    ...result.files.map((path) => `${preflight ? 'Would change' : 'Changed'} ${path}`),
    ...(result.restarted ? [preflight ? 'Would restart containerd.' : 'Restarted containerd, and CRI answers.'] : []),
    ...(result.restartOwed ? ['This takes effect when containerd next starts.'] : []),
  ];
  return lines.join('\n') || 'Nothing to change.';
}

/** A change that did not fail, in one line. */
export function oneLineSummaryOf({ files, restarted }: HostResult): string {
  const parts = [
    ...(files.length > 0 ? [`Changed ${files.join(', ')}.`] : []),
    ...(restarted ? ['Restarted containerd, and CRI answers.'] : []),
  ];
  return parts.join(' ') || 'Nothing to change.';
}
