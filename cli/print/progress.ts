import { oneLine } from '../../core/base/escape.js';
import type { RunStatus } from '../../core/contract/record.js';
import type { Output } from '../output.js';
import { blockersText, type Hints, waitLines } from './hints.js';
import { indented } from './table.js';

/** Returns a function that prints what is new in each status. It only appends, so it suits a log as well. */
export function progressPrinter(output: Pick<Output, 'progress'>, hints: Hints): (status: RunStatus) => void {
  const printed = new Set<string>();
  let lastBlockers = '';
  const printOnce = (key: string, ...lines: string[]): void => {
    if (!printed.has(key)) output.progress(lines.join('\n'));
    printed.add(key);
  };

  return (status) => {
    const { node } = status;
    for (const { phase, startedAt } of status.phases) {
      printOnce(`phase ${phase}`, `${startedAt.slice(11, 19)}Z ${node}: ${phase}`);
      if (phase === 'draining') for (const { pod } of status.evicted) printOnce(`pod ${pod}`, `  evicted ${pod}`);
    }
    for (const { pod, uid, blocker, by } of status.waivers)
      printOnce(`${uid} ${blocker}`, `  ${by} waived ${blocker} for ${pod}`);
    for (const note of status.notes) printOnce(note, `  ${oneLine(note)}`);
    for (const { signal, reason, at } of status.ignored)
      printOnce(at + signal, `  ignored ${oneLine(signal)}: ${oneLine(reason)}`);
    for (const wait of status.waiting) printOnce(wait.since + wait.for, ...indented(waitLines(wait, node, hints)));
    const text = indented(blockersText(status, hints)).join('\n');
    if (text && text !== lastBlockers && !status.error) output.progress(text);
    lastBlockers = text;
  };
}
