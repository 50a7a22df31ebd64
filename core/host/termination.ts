import type { Failure } from '../base/errors.js';
import type { HostResult } from './result.js';

const LIMIT_BYTES = 4096;

/** Cuts each text of a result to `characters`, and each list to `items`. */
function shortened(result: HostResult, characters: number, items: number): HostResult {
  const head = (text: string): string => (text.length > characters ? `${text.slice(0, characters)}…` : text);
  const finding = ({ type, message }: Failure): Failure => ({ type, message: head(message) });
  const { error, command } = result;
  return {
    ...result,
    truncated: true,
    ...(error && { error: finding(error) }),
    ...(command && { command: { ...command, output: command.output.slice(-characters) } }),
    findings: result.findings.slice(0, Math.max(items, 4)).map(finding),
    warnings: result.warnings.slice(0, items).map(head),
    files: result.files.slice(0, items),
    differences: result.differences.slice(0, items).map(head),
  };
}

/** Gives the fullest JSON of a result that fits a pod's termination message. The kubelet would cut a longer one. */
export function terminationMessage(result: HostResult): string {
  const fewerItems = [20, 10, 4, 0].map((items) => shortened(result, 2500, items));
  const shorterTexts = [1200, 600, 300, 60].map((characters) => shortened(result, characters, 0));
  // A list of handlers is whole or absent, since labels are taken off for those that it lacks.
  const last = JSON.stringify({ ...shortened(result, 60, 0), handlers: undefined });
  return (
    [result, ...fewerItems, ...shorterTexts]
      .map((candidate) => JSON.stringify(candidate))
      .find((text) => new TextEncoder().encode(text).length <= LIMIT_BYTES) ?? last
  );
}
