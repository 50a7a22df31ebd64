// What a run on a node tells of itself.
import { blockerLines } from '../base/blocker-text.js';
import { oneLine, shellWord } from '../base/escape.js';
import { byLine, type Notice, SHOWN_OF_A_TYPE } from '../notify/notice.js';
import { allowCommand, answerCommands } from './next-commands.js';
import type { RunRecord, RunStatus, Wait } from './record.js';

const command = (args: string[]): string => ['haulout', ...args].map(shellWord).join(' ');

function about(record: RunRecord, lines: string[]): Omit<Notice, 'event' | 'title'> {
  return { node: record.node, phase: record.phase, details: [...lines, byLine(record)] };
}

export function blockedNotice(status: RunStatus): Notice {
  const { node, phase, blockers, blockerCounts } = status;
  const lines = blockerLines(
    blockers,
    { quote: oneLine, allow: (blocker) => command(allowCommand(node, blocker)), cap: SHOWN_OF_A_TYPE },
    blockerCounts,
  );
  const title = `${node} is blocked in the phase ${phase}: ${Object.keys(blockerCounts).join(', ')}`;
  return { event: 'blocked', title, blockers: blockerCounts, ...about(status, lines) };
}

export function waitingNotice(record: RunRecord, { for: what, send }: Omit<Wait, 'since'>): Notice {
  // A verdict's token is for whoever runs the burn-in, not for a channel.
  const token = send?.payload.token === undefined ? undefined : 'TOKEN';
  const answers = answerCommands(record.node, send && { ...send, payload: { ...send.payload, token } });
  return { event: 'waiting', title: `${record.node} waits for ${what}`, ...about(record, answers.map(command)) };
}

/** `routine` is for a run whose parent reports on it. */
export function endNotice(record: RunRecord, routine: boolean): Notice {
  const { node, phase, error, message } = record;
  const failed = phase === 'failed';
  const title = failed ? `The run on ${node} failed: ${error?.type ?? 'Error'}` : `The run on ${node} ended: ${phase}`;
  const event = routine ? 'child-ended' : failed ? 'failed' : 'ended';
  return { event, title, error: error?.type, ...about(record, message ? [message] : []) };
}
