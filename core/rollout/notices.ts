// What a rollout tells of itself. The runs on its nodes tell of their own troubles.
import { blockerLines } from '../base/blocker-text.js';
import type { Blocker } from '../base/blockers.js';
import { oneLine, shellWord } from '../base/escape.js';
import { byLine, type Notice, SHOWN_OF_A_TYPE } from '../notify/notice.js';
import { type Fleet, inState } from './fleet.js';
import { progressLine, type RolloutSummary } from './status.js';

/** A window that is closed is no news. */
export const notifiableBlockers = ({ blockers }: RolloutSummary, fleet: Fleet): Blocker[] => [
  ...blockers.filter(({ type }) => type !== 'WindowClosed'),
  ...inState(fleet, 'blocked').map(({ node, cause }) => ({
    type: cause?.type ?? '',
    object: node,
    message: cause?.message ?? '',
    needsDecision: true,
    fix: 'The node goes once this is cured. The others do not wait for it.',
  })),
];

function about(status: RolloutSummary, lines: string[]): Omit<Notice, 'event' | 'title'> {
  const { workflow, workflowId, phase } = status;
  const details = [...lines, byLine(status)];
  // With no run ID, the link opens whichever run of the chain is the latest.
  return { phase, details, run: { workflow, workflowId } };
}

export function rolloutBlockedNotice(status: RolloutSummary, troubles: Blocker[]): Notice {
  const blockers: Record<string, number> = {};
  for (const { type } of troubles) blockers[type] = (blockers[type] ?? 0) + 1;
  const lines = blockerLines(troubles, { quote: oneLine, allow: () => '', cap: SHOWN_OF_A_TYPE });
  const title = `The rollout ${status.workflowId} is blocked: ${Object.keys(blockers).join(', ')}`;
  return { event: 'blocked', title, blockers, ...about(status, [...lines, progressLine(status)]) };
}

export function pausedNotice(status: RolloutSummary): Notice {
  const commands = ['resume', 'stop'].map((verb) => `haulout rollout ${verb} ${shellWord(status.workflowId)}`);
  const lines = [status.message ?? '', progressLine(status), ...commands];
  return { event: 'waiting', title: `The rollout ${status.workflowId} is paused`, ...about(status, lines) };
}

export function rolloutEndNotice(status: RolloutSummary): Notice {
  const { workflowId, phase, error, message = '' } = status;
  const title = `The rollout ${workflowId} ${error ? `failed: ${error.type}` : `ended: ${phase}`}`;
  return { event: error ? 'failed' : 'ended', title, error: error?.type, ...about(status, [message]) };
}
