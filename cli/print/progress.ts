import { oneLine } from '../../core/base/escape.js';
import type { RunStatus } from '../../core/contract/record.js';
import type { Output } from '../output.js';
import { blockersText, type Hints, waitLines } from './hints.js';

/** Gives a function that prints what is new in each status. It only appends, so a log reads like a terminal. */
export function narrator(output: Pick<Output, 'progress'>, hints: Hints): (status: RunStatus) => void {
  const told = new Set<string>();
  let blockers = '';
  const tell = (key: string, ...lines: string[]): void => {
    if (!told.has(key)) output.progress(lines.join('\n'));
    told.add(key);
  };
  const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

  return (status) => {
    const { node } = status;
    for (const { phase, startedAt } of status.phases) {
      tell(`phase ${phase}`, `${startedAt.slice(11, 19)}Z ${node}: ${phase}`);
      if (phase === 'draining') for (const { pod } of status.evicted) tell(`pod ${pod}`, `  evicted ${pod}`);
    }
    for (const { pod, uid, blocker, by } of status.waivers)
      tell(`${uid} ${blocker}`, `  ${by} waived ${blocker} for ${pod}`);
    for (const note of status.notes) tell(note, `  ${oneLine(note)}`);
    for (const { signal, reason, at } of status.ignored)
      tell(at + signal, `  ignored ${oneLine(signal)}: ${oneLine(reason)}`);
    for (const wait of status.waiting) tell(wait.since + wait.for, ...indented(waitLines(wait, node, hints)));
    const text = indented(blockersText(status, hints)).join('\n');
    if (text && text !== blockers && !status.error) output.progress(text);
    blockers = text;
  };
}
