// The notices that a run on a node sends.
import { blockerLines } from '../base/blocker-text.js';
import { oneLine, shellWord } from '../base/escape.js';
import { byLine, type Notice, SHOWN_OF_A_TYPE } from '../notify/notice.js';
import { allowCommand, answerCommands } from './next-commands.js';
import type { RunRecord, RunStatus, Wait } from './record.js';

const commandLine = (args: string[]): string => ['haulout', ...args].map(shellWord).join(' ');

function commonFields(record: RunRecord, lines: string[]): Omit<Notice, 'event' | 'title'> {
  return { node: record.node, phase: record.phase, details: [...lines, byLine(record)] };
}

export function blockedNotice(status: RunStatus): Notice {
  const { node, phase, blockers, blockerCounts } = status;
  const lines = blockerLines(
    blockers,
    { quote: oneLine, allow: (blocker) => commandLine(allowCommand(node, blocker)), cap: SHOWN_OF_A_TYPE },
    blockerCounts,
  );
  const title = `${node} is blocked in the phase ${phase}: ${Object.keys(blockerCounts).join(', ')}`;
  return { event: 'blocked', title, blockers: blockerCounts, ...commonFields(status, lines) };
}

/** The notice that a run waits for a person, with the commands that end the wait. */
export function waitingNotice(record: RunRecord, { for: what, send }: Omit<Wait, 'since'>): Notice {
  // A verdict's token is for whoever runs the burn-in, not for a channel.
  const token = send?.payload.token === undefined ? undefined : 'TOKEN';
  const commands = answerCommands(record.node, send && { ...send, payload: { ...send.payload, token } });
  return {
    event: 'waiting',
    title: `${record.node} waits for ${what}`,
    ...commonFields(record, commands.map(commandLine)),
  };
}

/** The notice that a run has ended. `routine` is for a run whose parent reports on it. */
export function endNotice(record: RunRecord, routine: boolean): Notice {
  const { node, phase, error, message } = record;
  const failed = phase === 'failed';
  const title = failed ? `The run on ${node} failed: ${error?.type ?? 'Error'}` : `The run on ${node} ended: ${phase}`;
  const outcome = failed ? 'failed' : 'ended';
  const event = routine ? 'child-ended' : outcome;
  return { event, title, error: error?.type, ...commonFields(record, message ? [message] : []) };
}
