// A run's state in words, for the Temporal UI and the terminal alike.
import { blockerLines, type BlockerStyle } from '../base/blocker-text.js';
import { codeSpan } from '../base/escape.js';
import { describeHold, type GateState } from '../gate/state.js';
import type { RunStatus } from './record.js';

/** The state in which a run that did not finish leaves its node, and what to run next. */
export function describeNodeAfterRun(node: string, gate: GateState, retryable: boolean): string {
  const retry = `"haulout retry ${node}" goes on from the step that failed`;
  if (gate.taints.length === 0) {
    const state = `${node} is not held${gate.cordoned ? ', but stays cordoned' : ': it is in service'}.`;
    return retryable ? `${state} Next: ${retry}.` : state;
  }
  const held = `${node} stays held${gate.hold ? ` by ${describeHold(gate.hold)}` : ''}${gate.cordoned ? ', and cordoned' : ''}.`;
  const proven = `"haulout verify ${node}" proves and releases it (anyone but the holder must take it over)`;
  return `${held} Next: ${retryable ? `${retry}, ` : ''}${proven}, or "haulout node release ${node}" releases it unproven.`;
}

const MARKDOWN: BlockerStyle = {
  quote: codeSpan,
  allow: ({ object, type }) =>
    `To waive it, send the update ${codeSpan('allow')} with ${codeSpan(JSON.stringify({ pod: object, blocker: type }))}`,
};

/** The run's current details in the Temporal UI. It renders tables badly, so these are lists. */
export function detailsOf(status: RunStatus): string {
  const waiting = status.waiting.flatMap(({ for: what, since, send }) => [
    `- ${codeSpan(what)}, since ${since}`,
    ...(send ? [`  - Send the signal ${codeSpan(send.signal)} with ${codeSpan(JSON.stringify(send.payload))}`] : []),
  ]);
  const ignored = status.ignored
    .slice(-5)
    .map(({ signal, reason, at }) => `- ${codeSpan(signal)} at ${at}: ${codeSpan(reason)}`);
  const parts: [string, string[]][] = [
    ['Outcome', status.message ? [codeSpan(status.message)] : []],
    ['Waiting for', waiting],
    ['Blockers', blockerLines(status.blockers, MARKDOWN, status.blockerCounts)],
    ['Signals that did not count', ignored],
  ];
  return [
    `${codeSpan(status.node)} is in the phase **${status.phase}**, since ${status.since}.`,
    ...(status.reason ? [`Reason: ${codeSpan(status.reason)}, from ${codeSpan(status.by)}.`] : []),
    ...parts.filter(([, lines]) => lines.length > 0).map(([title, lines]) => `**${title}**\n\n${lines.join('\n')}`),
  ].join('\n\n');
}
