// A run's state in words, for the Temporal UI and the terminal alike.
import { describeHold, type GateState } from '../gate/state.js';
import { codeSpan } from '../text/escape.js';
import { type Blocker, groupBlockers, isWaivable } from './blockers.js';
import type { RunStatus } from './record.js';

const SHOWN_OF_A_TYPE = 5;

export interface BlockerStyle {
  /** Keeps users' text literal. */
  quote: (text: string) => string;
  /** How many of each type to show. Default: 5. */
  cap?: number;
  /** How to waive this blocker. */
  allow: (blocker: Blocker) => string;
}

/** A nested list: each type, its first few blockers, and the ways past them. */
export function blockerLines(
  blockers: Blocker[],
  { quote, allow, cap = SHOWN_OF_A_TYPE }: BlockerStyle,
  counts: Record<string, number> = {},
): string[] {
  return groupBlockers(blockers, cap).flatMap(({ type, shown, more }) => {
    const count = counts[type] ?? shown.length + more;
    return [
      `- ${type} (${count})`,
      ...shown.flatMap((blocker, index) => [
        `  - ${quote(blocker.object)}: ${quote(blocker.message)}`,
        ...(blocker.fix === shown[index + 1]?.fix ? [] : [`    - ${blocker.fix}`]),
        ...(isWaivable(blocker) && blocker.needsDecision ? [`    - ${allow(blocker)}`] : []),
      ]),
      ...(count > shown.length ? [`  - and ${count - shown.length} more`] : []),
    ];
  });
}

/** For the failure of a drain. */
export function blockerSummary(blockers: Blocker[]): string {
  return groupBlockers(blockers, 2)
    .map(({ type, shown, more }) => {
      const first = shown.map(({ object, message }) => `${object} (${message})`).join(', ');
      return `${type}: ${first}${more > 0 ? ` and ${more} more` : ''}`;
    })
    .join('; ');
}

/** The state in which a run that did not finish leaves its node, and what to run next. */
export function aftermath(node: string, gate: GateState, retryable: boolean): string {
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
